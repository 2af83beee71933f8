// The times of what is in view, and the slider that seeks among them.

import { h } from "../dom.js";
import { clock } from "../format.js";
import { heedWheel, shareOf } from "./gestures.js";

const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const TICK_PIXELS = 84;

function ticks(view, width) {
  const step = TICK_SECONDS.find((each) => (each / view.span) * width >= TICK_PIXELS) ?? view.span;
  const first = Math.ceil(view.start / step - 1e-6);
  return Array.from({ length: Math.floor(view.end / step) - first + 1 }, (_, number) => {
    const time = (first + number) * step;
    const fits = (1 - view.shareAt(time)) * width > TICK_PIXELS / 2;
    const tick = h("span", {}, fits && clock(time, step < 1));
    tick.style.left = `${100 * view.shareAt(time)}%`;
    return tick;
  });
}

export function ruler({ view, player, signal }) {
  const scale = h("div", { class: "scale", "aria-hidden": "true" });
  const position = h("input", {
    type: "range",
    step: "any",
    "aria-label": "Position",
    oninput: () => player.seek(position.valueAsNumber),
  });
  const element = h("div", { class: "ruler" }, scale, position);

  function follow() {
    position.value = player.time;
    position.ariaValueText = clock(player.time);
    position.classList.toggle("elsewhere", !view.holds(player.time));
  }

  function rescale() {
    [position.min, position.max] = [view.start, view.end];
    scale.replaceChildren(...ticks(view, element.clientWidth));
    follow();
  }

  const resizes = new ResizeObserver(rescale);
  resizes.observe(element);
  signal.addEventListener("abort", () => resizes.disconnect());
  view.addEventListener("change", rescale);
  player.addEventListener("move", follow);
  heedWheel(element, view, (clientX) => view.timeAt(shareOf(element, clientX)));
  return element;
}
