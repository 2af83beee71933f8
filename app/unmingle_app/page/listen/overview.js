// The whole recording at a glance: who speaks when, where they overlap, and the part that is in view.

import { h } from "../dom.js";
import { canvas, fillStretches } from "./canvas.js";
import { heedWheel, shareOf } from "./gestures.js";

const MARK_PIXELS = 4;

export function overview(sources, { view, overlaps, signal }) {
  const whole = { start: 0, span: view.seconds };
  const swatches = sources.map(({ index }) => h("span", { "data-track": index }));

  function paint(context, width, height) {
    fillStretches(context, overlaps.list, whole, width, 0, MARK_PIXELS);
    const row = (height - MARK_PIXELS - 3) / sources.length;
    sources.forEach(({ intervals }, number) => {
      context.fillStyle = getComputedStyle(swatches[number]).color;
      fillStretches(
        context,
        intervals,
        whole,
        width,
        MARK_PIXELS + 2 + number * row,
        row - (row > 3),
      );
    });
  }

  const frame = h("div", { class: "frame" });
  const picture = canvas(
    { role: "img", "aria-label": "Who speaks when, in the whole recording" },
    paint,
    signal,
  );
  const element = h(
    "div",
    { class: "overview" },
    picture.element,
    frame,
    h("div", { class: "playhead" }),
    swatches,
  );
  view.addEventListener("change", () => {
    frame.style.setProperty("--from", view.start / view.seconds);
    frame.style.setProperty("--to", view.end / view.seconds);
    element.classList.toggle("zoomed", !view.whole);
  });

  const timeAt = (clientX) => shareOf(element, clientX) * view.seconds;
  let grip;
  element.addEventListener("pointerdown", ({ pointerId, clientX }) => {
    const time = timeAt(clientX);
    // While all is in view there is no frame to move, so it zooms in there.
    if (view.whole || !view.holds(time))
      view.place(time, 0.5, view.whole ? view.span / 8 : view.span);
    grip = view.shareAt(time);
    element.setPointerCapture(pointerId);
  });
  element.addEventListener("pointermove", ({ pointerId, clientX }) => {
    if (element.hasPointerCapture(pointerId)) view.place(timeAt(clientX), grip);
  });
  heedWheel(element, view, timeAt);
  return element;
}
