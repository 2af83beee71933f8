// Fields for the methods and their settings, drawn from the options' JSON Schema.

import { h } from "../dom.js";
import { capitalized } from "../format.js";

const LABELS = { background_db: "Room tone", dereverb: "Less echo" };

const variants = (schema) => schema.anyOf ?? [schema];

/** The form of a schema that has this type, if there is one. */
export const variant = (schema, type) => variants(schema).find((each) => each.type === type);

/** A control that is empty until it is changed, so the service applies its own default. */
function control(name, schema, usual, limits) {
  if (schema.type === "boolean") {
    const options = [h("option", { value: "" }, "no"), h("option", { value: "true" }, "yes")];
    return h("select", { name }, options);
  }
  const words = variant(schema, "string")?.enum;
  const numbers = variant(schema, "integer") ?? variant(schema, "number");
  if (!words) {
    return h("input", {
      name,
      type: "number",
      min: numbers.minimum,
      max: numbers.maximum,
      step: numbers.type === "integer" ? 1 : "any",
      placeholder: usual ?? "none",
    });
  }
  const channels = numbers ? Array.from({ length: limits.max_channels }, (_, n) => n + 1) : [];
  const option = (value) => h("option", { value: value === usual ? "" : value }, value);
  const select = h("select", { name }, [...words, ...channels].map(option));
  select.value = "";
  return select;
}

/** `others` are asked for elsewhere. A setting keeps what was typed while its method is not chosen. */
export function advancedFields({ options, methods, best, limits }, others) {
  const field = (name, usual) => {
    const schema = options.properties[name];
    const input = control(name, schema, usual, limits);
    input.id = `option-${name}`;
    input.setAttribute("aria-describedby", `about-${name}`);
    return h(
      "div",
      { class: "field" },
      h(
        "label",
        { for: input.id },
        LABELS[name] ?? capitalized(name.replace("_ms", "").replace("_", " ")),
      ),
      input,
      h("span", { class: "fine", id: `about-${name}` }, schema.description),
    );
  };

  const usualOf = (name) => Object.values(methods).find((settings) => name in settings)?.[name];
  const fields = Object.entries(options.properties)
    .filter(([name]) => !others.includes(name))
    .map(([name, schema]) => field(name, usualOf(name) ?? schema.default));
  const element = h("div", { class: "fields" }, fields);

  const method = element.querySelector("[name=method]");
  function showSettings() {
    const settings = methods[method.value || best];
    for (const input of element.querySelectorAll("[name]")) {
      if (usualOf(input.name) === undefined) continue;
      input.parentElement.hidden = input.disabled = !(input.name in settings);
      if (input.type === "number") input.placeholder = settings[input.name] ?? "automatic";
    }
  }
  method.selectedOptions[0].append(` (${best})`);
  method.addEventListener("change", showSettings);
  showSettings();
  return element;
}
