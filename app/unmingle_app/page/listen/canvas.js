// A canvas that paints itself in its own colour, and sharply. Out of sight, it waits for a pause.

import { h } from "../dom.js";

const PAUSE_MS = 300;

/** `paint` takes the context, the width and the height in CSS pixels, and whether it is in sight. */
export function canvas(attributes, paint, signal) {
  const element = h("canvas", attributes);
  let visible = false;
  let frame = null;
  let timer;

  function paintNow() {
    frame = null;
    const { clientWidth: width, clientHeight: height } = element;
    if (!width || !height || signal.aborted) return;
    element.width = Math.round(width * devicePixelRatio);
    element.height = Math.round(height * devicePixelRatio);
    const context = element.getContext("2d");
    context.scale(element.width / width, element.height / height);
    context.fillStyle = getComputedStyle(element).color;
    paint(context, width, height, visible);
  }

  function repaint() {
    clearTimeout(timer);
    if (visible) frame ??= requestAnimationFrame(paintNow);
    else timer = setTimeout(paintNow, PAUSE_MS);
  }

  const onSight = (entries) => {
    visible = entries.at(-1).isIntersecting;
    repaint();
  };
  const observers = [
    new IntersectionObserver(onSight, { rootMargin: "200px" }),
    new ResizeObserver(repaint),
  ];
  for (const each of observers) each.observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint, { signal });
  signal.addEventListener("abort", () => observers.forEach((each) => each.disconnect()));
  return { element, repaint };
}

/** Fill `{ start, end }` stretches of a view, each at least a pixel wide. */
export function fillStretches(context, stretches, view, width, top, height) {
  context.beginPath();
  for (const { start, end } of stretches) {
    if (end < view.start || start > view.start + view.span) continue;
    const [left, right] = [start, end].map((time) => (width * (time - view.start)) / view.span);
    const from = Math.max(left, 0);
    context.rect(from, top, Math.max(Math.min(right, width) - from, 1), height);
  }
  context.fill();
}
