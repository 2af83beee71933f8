// Pointing at a stretch of the timeline: a click seeks, a mouse's drag loops, a finger's scrolls, and
// a wheel or a pinch zooms.

import { clamp } from "../format.js";

const DRAG_PIXELS = 6;
const SCROLLING_MS = 400;
const WHEEL_PIXELS = [1, 32, 400]; // By `deltaMode`.
const DOUBLING_PIXELS = { wheel: 160, pinch: 60 };

let scrolledAt = -Infinity;
addEventListener("scroll", ({ timeStamp }) => (scrolledAt = timeStamp));

export function shareOf(element, clientX) {
  const { left, width } = element.getBoundingClientRect();
  return (clientX - left) / width;
}

/** `timeAt` takes a `clientX`. A touchpad's pinch comes as a wheel with Ctrl. */
export function heedWheel(element, view, timeAt) {
  function onWheel(event) {
    const [across, down] = [event.deltaX, event.deltaY].map(
      (by) => by * WHEEL_PIXELS[event.deltaMode],
    );
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      view.scroll((across || down) / element.clientWidth);
    } else if (event.ctrlKey) {
      view.zoom(2 ** clamp(-down / DOUBLING_PIXELS.pinch, -1, 1), timeAt(event.clientX));
    } else if ((view.whole && down > 0) || event.timeStamp - scrolledAt < SCROLLING_MS) {
      return; // The page scrolls on.
    } else {
      view.zoom(2 ** (-down / DOUBLING_PIXELS.wheel), timeAt(event.clientX));
    }
    event.preventDefault();
  }
  element.addEventListener("wheel", onWheel, { passive: false });
}

export function heedGestures(element, view, player) {
  /** For each pointer that is down: the `time` that it took hold of, its `first` and latest `x`. */
  const held = new Map();
  const timeAt = (clientX) => view.timeAt(shareOf(element, clientX));
  let dragged = false;

  function onDown({ pointerId, clientX, button }) {
    if (button !== 0) return;
    dragged = held.size > 0;
    held.set(pointerId, { time: timeAt(clientX), first: clientX, x: clientX });
    element.setPointerCapture(pointerId);
  }

  function onMove({ pointerId, pointerType, clientX }) {
    const pointer = held.get(pointerId);
    if (!pointer) return;
    pointer.x = clientX;
    dragged ||= Math.abs(clientX - pointer.first) > DRAG_PIXELS;
    if (!dragged) return;
    if (pointerType === "mouse") return player.markLoop(pointer.time, timeAt(clientX));
    const [one, other] = held.values();
    const apart = other && shareOf(element, other.x) - shareOf(element, one.x);
    const span = apart ? Math.abs((other.time - one.time) / apart) : view.span;
    view.place(one.time, shareOf(element, one.x), span);
  }

  function onUp({ pointerId, pointerType, clientX }) {
    if (!held.delete(pointerId)) return;
    if (!dragged) player.seek(timeAt(clientX));
    else if (pointerType === "mouse") player.playLoop();
  }

  element.addEventListener("pointerdown", onDown);
  element.addEventListener("pointermove", onMove);
  element.addEventListener("pointerup", onUp);
  element.addEventListener("pointercancel", ({ pointerId }) => held.delete(pointerId));
  heedWheel(element, view, timeAt);
}
