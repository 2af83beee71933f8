// The form of a new separation.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { errorNotice } from "../notices.js";
import { advancedFields, variant } from "./advanced.js";
import { acceptDrops, filePicker } from "./file-picker.js";

function sourcesChoice(schema) {
  const numbers = Array.from({ length: variant(schema, "integer").maximum }, (_, n) => n + 1);
  const choice = (value, label) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: "sources", value, checked: value === "auto" }),
      h("span", {}, label),
    );
  return h(
    "fieldset",
    {},
    h("legend", {}, "How many voices or other sources?"),
    h("div", { class: "segments" }, choice("auto", "Auto"), numbers.map((n) => choice(n, n))),
    h("p", { class: "fine" }, "Auto counts them. Give the number if you know it."),
  );
}

export function separationForm(capabilities, trouble, send, signal) {
  const note = "These are taken as the microphones of one recording.";
  const several = h("p", { class: "fine", hidden: true }, note);
  const audio = filePicker({
    label: "Drop a recording, or choose one",
    hint:
      "One stereo or multichannel file, or one for each microphone. " +
      `Audio or video, up to ${duration(capabilities.limits.max_seconds)}.`,
    onChange: () => {
      trouble.replaceChildren();
      several.hidden = audio.files.length < 2;
    },
  });
  const references = filePicker({
    label: "Add references",
    hint: "Each source alone, as the same microphones heard it. The results are scored by them.",
  });
  acceptDrops(audio, references, signal);

  function onsubmit(event) {
    event.preventDefault();
    if (!audio.files.length) return trouble.replaceChildren(errorNotice({ code: "missing_audio" }));
    const fields = new FormData();
    for (const [name, value] of new FormData(event.target)) if (value) fields.append(name, value);
    for (const file of audio.files) fields.append("audio", file);
    for (const file of references.files) fields.append("references", file);
    send(fields);
  }

  const advanced = h(
    "details",
    {},
    h("summary", {}, "Advanced"),
    h("div", { class: "advanced" }, advancedFields(capabilities), references.element),
  );
  // A browser can't point at a bad value that is folded away.
  advanced.addEventListener("invalid", () => (advanced.open = true), { capture: true });
  return h(
    "form",
    { onsubmit },
    audio.element,
    several,
    sourcesChoice(capabilities.options.properties.sources),
    advanced,
    trouble,
    h("button", { class: "large separate" }, "Separate"),
  );
}
