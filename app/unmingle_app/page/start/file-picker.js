// Choosing files, by dialog or by dropping them.

import { h, icon, iconButton } from "../dom.js";
import { size } from "../format.js";

const COMPARED_BYTES = 2 ** 22;

const bytesOf = async (file, start, length) =>
  new Uint8Array(await file.slice(start, start + length).arrayBuffer());

/** A browser can't read a chosen file once that has been saved again. */
const isReadable = (file) =>
  bytesOf(file, 0, 1).then(
    () => true,
    () => false,
  );

/** Two recorders' files can have one name, size and date. */
async function isSame(one, other) {
  for (let at = 0; one.size === other.size; at += COMPARED_BYTES) {
    const [ours, theirs] = await Promise.all(
      [one, other].map((file) => bytesOf(file, at, COMPARED_BYTES)),
    );
    if (!ours.length) return true;
    if (ours.some((byte, place) => byte !== theirs[place])) break;
  }
  return false;
}

async function isReplaced({ file }, newer) {
  if (file.name !== newer.name) return false;
  return !(await isReadable(file)) || isSame(file, newer).catch(() => false);
}

export function filePicker({ label, hint, onChange = () => {} }) {
  /** Each has a `file`, and a `refusal` in words while it is held back. */
  let entries = [];
  let adding = Promise.resolve();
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

  function row(entry) {
    const { file, refusal } = entry;
    const edit = (change) => () => {
      change();
      changed();
      input.focus();
    };
    const again = { type: "button", "aria-label": `Include ${file.name} anyway` };
    return h(
      "li",
      { class: refusal && "refused" },
      h(
        "div",
        {},
        h("bdi", {}, file.name),
        h("span", { class: "fine" }, refusal ?? size(file.size)),
      ),
      refusal && h("button", { ...again, onclick: edit(() => delete entry.refusal) }, "Include"),
      iconButton(
        "close",
        `Remove ${file.name}`,
        edit(() => entries.splice(entries.indexOf(entry), 1)),
      ),
    );
  }

  function changed() {
    list.replaceChildren(...entries.map(row));
    onChange();
  }

  async function addOne(file) {
    const replaced = await Promise.all(
      entries.map(async (each) => (await isReplaced(each, file)) && each),
    );
    const place = entries.indexOf(replaced.find(Boolean));
    entries.splice(place < 0 ? entries.length : place, 1, { file });
    changed();
  }

  function add(chosen) {
    for (const file of chosen) adding = adding.then(() => addOne(file));
  }

  /** Those that are to be sent. */
  const files = () => entries.filter(({ refusal }) => !refusal).map(({ file }) => file);

  /** Hold these back, until they are included again. */
  function refuse(refused, refusal) {
    for (const entry of entries) if (refused.includes(entry.file)) entry.refusal = refusal;
    changed();
  }

  /** Resolves, once all are added, to those that can no longer be read. */
  async function stale() {
    await adding;
    const checked = files().map(async (file) => !(await isReadable(file)) && file);
    return (await Promise.all(checked)).filter(Boolean);
  }

  /** Returns a function that removes those that are here now, and none that come later. */
  function remover() {
    const present = new Set(entries);
    return () => {
      entries = entries.filter((entry) => !present.has(entry));
      changed();
    };
  }

  input.addEventListener("change", () => {
    add(input.files);
    input.value = "";
  });
  const element = h("div", { class: "picker" }, zone, list);
  return { element, zone, add, files, refuse, stale, remover };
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
