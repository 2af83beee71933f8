// Listening by keyboard.

import { h } from "../dom.js";
import { MIXTURE } from "./mix.js";

const STEP_SECONDS = 5;

export function shortcuts(player, mix, signal) {
  function action({ code, shiftKey, target }) {
    const step = Math.min(STEP_SECONDS, player.seconds / 10);
    if (code === "ArrowLeft") return () => player.seek(player.time - step);
    if (code === "ArrowRight") return () => player.seek(player.time + step);
    if (code === "Space" && !target.matches("button, summary")) return () => player.toggle();
    // By the key's place, since with Shift a digit types something else.
    const digit = code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
    if (digit === "0") return () => mix.toggleSolo(MIXTURE);
    if (!mix.names.includes(digit)) return null;
    return () => (shiftKey ? mix.toggleMute(digit) : mix.toggleSolo(digit));
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
    const act = action(event);
    if (!act) return;
    event.preventDefault();
    act();
  }

  document.addEventListener("keydown", onKey, { signal });
  const last = mix.names.filter((name) => /^\d$/.test(name)).length;
  const digits = last > 1 ? `1–${last}` : "1";
  const hint = (keys, text) => h("li", {}, keys.map((key) => h("kbd", {}, key)), text);
  return h(
    "ul",
    { class: "shortcuts fine", "aria-label": "Keyboard shortcuts" },
    hint(["Space"], "play"),
    hint(["←", "→"], "seek"),
    hint(["0"], "mixture"),
    hint([digits], "solo"),
    hint(["Shift", digits], "mute"),
  );
}
