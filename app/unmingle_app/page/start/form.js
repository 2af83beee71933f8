// The form of a new separation.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { troubleSpot } from "../notices.js";
import { explain } from "../words.js";
import { advancedFields, variant } from "./advanced.js";
import { acceptDrops, filePicker } from "./file-picker.js";

/** Refusals of a file itself, or of the files together. */
const OF_FILES = [
  ...["invalid_samples", "parts_differ", "reference_mismatch", "too_few_channels", "too_long"],
  ...["too_many_channels", "too_short", "truncated_audio", "undecodable_audio", "unsupported_rate"],
  ...["output_too_large", "request_too_large"],
];

const isOfFiles = ({ code, detail }) =>
  OF_FILES.includes(code) || (code === "too_much_stored" && detail.startsWith("This job alone"));

const PURPOSES = [
  ["", "Microphones of one recording", "You get one track for each voice."],
  ["microphone=own", "One file a person", "You get each file back without the bleed."],
  ["join=true", "Parts of one take", "They are joined in this order."],
];

function purposeChoice() {
  const choice = ([value, label, outcome]) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: "purpose", value, checked: !value }),
      h("span", {}, h("b", {}, label), h("span", { class: "fine" }, outcome)),
    );
  const attributes = { class: "purposes", hidden: true, disabled: true };
  return h("fieldset", attributes, h("legend", {}, "What are these files?"), PURPOSES.map(choice));
}

/** The service's `detail` names the files at fault. A name may be a part of a longer one. */
function namedIn(detail, files) {
  const longestFirst = [...new Set(files.map(({ name }) => name))].sort(
    (a, b) => b.length - a.length,
  );
  const names = longestFirst.filter((name) => detail !== (detail = detail.replaceAll(name, "")));
  return files.filter(({ name }) => names.includes(name));
}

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
    h("legend", {}, "How many voices?"),
    h(
      "div",
      { class: "segments" },
      choice("auto", "Auto"),
      numbers.map((n) => choice(n, n)),
    ),
    h("p", { class: "fine" }, "Auto counts them. Give the number if you know it."),
  );
}

/** `send` takes the fields, and resolves to whether a job was made. */
export function separationForm(capabilities, send) {
  const trouble = troubleSpot();
  const purpose = purposeChoice();
  const audio = filePicker({
    label: "Drop a recording, or choose one",
    hint:
      "One stereo or multichannel file, or one for each microphone. " +
      `Audio or video, up to ${duration(capabilities.limits.max_seconds)}.`,
    onChange: () => {
      trouble.clear();
      purpose.hidden = purpose.disabled = audio.files().length < 2;
    },
  });
  const references = filePicker({
    label: "Add references",
    hint: "Each voice alone, as the same microphones heard it. The results are scored by them.",
  });
  const pickers = [audio, references];

  function fields() {
    const { purpose: chosen, ...typed } = Object.fromEntries(new FormData(form));
    const all = { ...typed, ...Object.fromEntries(new URLSearchParams(chosen)) };
    const data = new FormData();
    for (const [name, value] of Object.entries(all)) if (value) data.append(name, value);
    for (const file of audio.files()) data.append("audio", file);
    for (const file of references.files()) data.append("references", file);
    return data;
  }

  function holdBack(files, code) {
    const advice = code === "too_few_channels" ? " Add the others, and include this one." : "";
    const refusal = `Left out. ${explain(code).headline}.${advice}`;
    for (const picker of pickers) picker.refuse(files, refusal);
    advanced.open ||= references.element.querySelector(".refused") !== null;
  }

  function onRefusal(problem) {
    if (isOfFiles(problem)) {
      const suspects = problem.code === "reference_mismatch" ? [references] : pickers;
      const named = namedIn(
        problem.detail,
        suspects.flatMap((each) => each.files()),
      );
      holdBack(named.length ? named : suspects[0].files(), problem.code);
    }
    advanced.open ||= problem.code === "invalid_option";
    trouble.show(problem);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const stale = (await Promise.all(pickers.map((each) => each.stale()))).flat();
    if (stale.length) holdBack(stale, "file_changed");
    if (stale.length) return trouble.show({ code: "file_changed" });
    if (!audio.files().length) return trouble.show({ code: "missing_audio" });
    trouble.clear();
    const removers = pickers.map((picker) => picker.remover());
    if (await send(fields()).catch(onRefusal)) for (const remove of removers) remove();
  }

  const advanced = h(
    "details",
    {},
    h("summary", {}, "Advanced"),
    h(
      "div",
      { class: "advanced" },
      advancedFields(capabilities, ["sources", "join"]),
      references.element,
    ),
  );
  // A browser can't point at a bad value that is folded away.
  advanced.addEventListener("invalid", () => (advanced.open = true), { capture: true });
  const form = h(
    "form",
    { onsubmit },
    audio.element,
    purpose,
    sourcesChoice(capabilities.options.properties.sources),
    advanced,
    h("button", { class: "large separate" }, "Separate"),
    trouble.element,
  );
  return { element: form, acceptDrops: (signal) => acceptDrops(audio, references, signal) };
}
