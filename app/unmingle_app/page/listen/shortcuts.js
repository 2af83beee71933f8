// Listening by keyboard.

import { h } from "../dom.js";
import { MIXTURE } from "./mix.js";

export function shortcuts(act, mix, signal) {
  /** Space presses a button only for someone who went there by keyboard. */
  let clicked = null;

  function action({ code, key, shiftKey, target }) {
    if (code === "Space")
      return (target === clicked || !target.matches("button, summary")) && act.play;
    // By the key's place, since with Shift a digit types something else.
    const digit = code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
    if (digit === "0" && !shiftKey) return () => act.solo(MIXTURE);
    if (mix.names.includes(digit) && key !== "+")
      return () => (shiftKey ? act.mute : act.solo)(digit);
    const sideways = shiftKey ? act.scroll : act.skip;
    return {
      arrowleft: () => sideways(-1),
      arrowright: () => sideways(1),
      "+": () => act.zoom(1),
      "=": () => act.zoom(1),
      "-": () => act.zoom(-1),
      a: act.showAll,
      n: () => act.overlap(1),
      p: () => act.overlap(-1),
      j: () => act.soloNext(1),
      k: () => act.soloNext(-1),
      l: act.loop,
    }[key.toLowerCase()];
  }

  function onKey(event) {
    const { ctrlKey, metaKey, altKey, target, code } = event;
    if (code === "Tab") clicked = null;
    if (ctrlKey || metaKey || altKey || target.closest("dialog, [type=text]")) return;
    if (target.matches(".volume input") && code.startsWith("Arrow")) return;
    const chosen = action(event);
    if (!chosen) return;
    event.preventDefault();
    chosen();
  }

  const onPointer = ({ target }) => (clicked = target.closest("button, summary"));
  document.addEventListener("pointerdown", onPointer, { signal });
  document.addEventListener("keydown", onKey, { signal });
  const last = mix.names.filter((name) => /^\d$/.test(name)).length;
  const digits = last > 1 ? `1–${last}` : "1";
  const hint = (keys, text) =>
    h(
      "li",
      {},
      keys.map((key) => h("kbd", {}, key)),
      text,
    );
  return h(
    "ul",
    { class: "shortcuts fine", "aria-label": "Keyboard shortcuts" },
    hint(["Space"], "play"),
    hint(["←", "→"], "seek"),
    hint(["Shift", "←", "→"], "scroll"),
    hint(["+", "−"], "zoom"),
    hint(["A"], "show all"),
    hint(["P", "N"], "previous and next overlap"),
    hint(["L"], "loop"),
    hint(["0"], "mixture"),
    hint([digits], "solo"),
    hint(["K", "J"], "solo above and below"),
    hint(["Shift", digits], "mute"),
  );
}
