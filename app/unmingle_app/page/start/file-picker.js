// Choosing files, by dialog or by dropping them.

import { h, icon } from "../dom.js";
import { size } from "../format.js";

export function filePicker({ label, hint, onChange = () => {} }) {
  const files = [];
  const list = h("ul", { class: "files" });
  const input = h("input", { type: "file", multiple: true, class: "unseen" });
  const zone = h(
    "label",
    { class: "dropzone" },
    input,
    icon("upload"),
    h("strong", {}, label),
    h("span", { class: "fine" }, hint),
  );

  function row(file) {
    const onclick = () => {
      files.splice(files.indexOf(file), 1);
      changed();
      input.focus();
    };
    const remove = { type: "button", class: "quiet", "aria-label": `Remove ${file.name}`, onclick };
    return h(
      "li",
      {},
      h("bdi", {}, file.name),
      h("span", { class: "fine" }, size(file.size)),
      h("button", remove, icon("close")),
    );
  }

  function changed() {
    list.replaceChildren(...files.map(row));
    onChange();
  }

  function add(chosen) {
    const same = (a, b) => ["name", "size", "lastModified"].every((fact) => a[fact] === b[fact]);
    files.push(...[...chosen].filter((file) => !files.some((held) => same(held, file))));
    changed();
  }

  input.addEventListener("change", () => {
    add(input.files);
    input.value = "";
  });
  return { element: h("div", { class: "picker" }, zone, list), zone, files, add };
}

/** Files dropped anywhere go to `usual`, so a near miss doesn't make the browser open them. */
export function acceptDrops(usual, other, signal) {
  const pickerAt = (target) => (other.element.contains(target) ? other : usual);
  const light = (picker) => {
    for (const each of [usual, other]) each.zone.classList.toggle("over", each === picker);
  };
  const listen = (type, handle) => {
    const listener = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      handle(event);
    };
    document.addEventListener(type, listener, { signal });
  };
  listen("dragover", ({ target }) => light(pickerAt(target)));
  listen("dragleave", () => light(null));
  listen("drop", ({ target, dataTransfer }) => {
    light(null);
    pickerAt(target).add(dataTransfer.files);
  });
}
