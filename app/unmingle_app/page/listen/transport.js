// The controls that all tracks share: play, the clock, and the ruler to seek on.

import { h, icon, setText } from "../dom.js";
import { clock } from "../format.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MOST_TICKS = 8;

function ticks(seconds) {
  const step = TICK_SECONDS.find((each) => seconds / each <= MOST_TICKS) ?? seconds / MOST_TICKS;
  return Array.from({ length: Math.ceil((0.94 * seconds) / step) }, (_, number) => {
    const tick = h("span", {}, clock(number * step));
    tick.style.left = `${(100 * number * step) / seconds}%`;
    return tick;
  });
}

/** `onMove` is told the share of the timeline that has been played, whenever that changes. */
export function transport(player, mix, tour, onMove) {
  const play = h("button", { class: "play", onclick: () => player.toggle() });
  const time = h("span");
  const heard = h("strong", { role: "status" });
  const inTurn = h("button", { onclick: () => (tour.running ? tour.stop() : tour.start()) });
  const position = h("input", {
    type: "range",
    max: player.seconds,
    step: "any",
    "aria-label": "Position",
    oninput: () => player.seek(position.valueAsNumber),
  });
  const scale = h("div", { "aria-hidden": "true" }, ticks(player.seconds));
  let frame;

  function move() {
    cancelAnimationFrame(frame);
    if (player.playing) frame = requestAnimationFrame(move);
    play.classList.toggle("buffering", player.buffering);
    position.value = player.time;
    position.ariaValueText = clock(player.time);
    setText(time, `${clock(player.time)} / ${clock(Math.round(player.seconds))}`);
    onMove(player.time / player.seconds);
  }

  function refresh() {
    const label = player.playing && !player.blocked ? "Pause" : "Play";
    if (play.ariaLabel !== label) play.replaceChildren(icon(label.toLowerCase()));
    play.ariaLabel = label;
    heard.dataset.track = mix.solo ?? "";
    setText(heard, String(mix));
    setText(inTurn, tour.running ? "Stop" : "Play each in turn");
    move();
  }

  for (const each of [player, mix, tour]) each.addEventListener("change", refresh);
  return h(
    "div",
    { class: "transport" },
    h("div", { class: "controls" }, play, h("div", { class: "now" }, heard, time), inTurn),
    h("div", { class: "ruler" }, scale, position),
  );
}
