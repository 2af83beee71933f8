// Fields for the methods and their settings, drawn from the options' JSON Schema.

import { h } from "../dom.js";
import { capitalized } from "../format.js";

const variants = (schema) => schema.anyOf ?? [schema];

/** The form of a schema that has this type, if there is one. */
export const variant = (schema, type) => variants(schema).find((each) => each.type === type);

/** A control that is empty until it is changed, so the service applies its own default. */
function control(name, schema, usual, limits) {
  const words = variant(schema, "string")?.enum;
  const numbers = variant(schema, "integer") ?? variant(schema, "number");
  if (!words) {
    return h("input", {
      name,
      type: "number",
      min: numbers.minimum,
      max: numbers.maximum,
      step: numbers.type === "integer" ? 1 : "any",
      placeholder: usual ?? "automatic",
    });
  }
  const channels = numbers ? Array.from({ length: limits.max_channels }, (_, n) => n + 1) : [];
  const option = (value) => h("option", { value: value === usual ? "" : value }, value);
  const select = h("select", { name }, [...words, ...channels].map(option));
  select.value = "";
  return select;
}

export function advancedFields({ options, methods, best, limits }) {
  const field = (name, usual) => {
    const schema = options.properties[name];
    const input = control(name, schema, usual, limits);
    input.id = `option-${name}`;
    input.setAttribute("aria-describedby", `about-${name}`);
    return h(
      "div",
      { class: "field" },
      h("label", { for: input.id }, capitalized(name.replace("_ms", "").replace("_", " "))),
      input,
      h("span", { class: "fine", id: `about-${name}` }, schema.description),
    );
  };

  const isSetting = (name) => Object.values(methods).some((settings) => name in settings);
  const common = Object.entries(options.properties)
    .filter(([name]) => !["sources", "join"].includes(name) && !isSetting(name))
    .map(([name, schema]) => field(name, schema.default));
  const settings = h("div", { class: "settings" });
  const element = h("div", { class: "fields" }, common, settings);

  const method = element.querySelector("[name=method]");
  const showSettings = () => {
    const defaults = Object.entries(methods[method.value || best]);
    settings.replaceChildren(...defaults.map(([name, usual]) => field(name, usual)));
  };
  method.selectedOptions[0].append(` (${best})`);
  method.addEventListener("change", showSettings);
  showSettings();
  return element;
}
