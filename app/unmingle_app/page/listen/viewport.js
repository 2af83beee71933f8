// The stretch of the recording that the lanes show.

import { clamp } from "../format.js";

const SHORTEST_SECONDS = 1;

/** Dispatches `change`. Times are in seconds. */
export class Viewport extends EventTarget {
  start = 0;

  constructor(seconds) {
    super();
    this.seconds = this.span = seconds;
  }

  get end() {
    return this.start + this.span;
  }

  get whole() {
    return this.span === this.seconds;
  }

  /** From 0 at the left edge to 1 at the right. */
  shareAt(time) {
    return (time - this.start) / this.span;
  }

  timeAt(share) {
    return this.start + share * this.span;
  }

  holds(time) {
    return this.start <= time && time <= this.end;
  }

  /** Put `time` at this share of the width, as far as the recording's ends allow. */
  place(time, share, span = this.span) {
    this.span = clamp(span, Math.min(SHORTEST_SECONDS, this.seconds), this.seconds);
    this.start = clamp(time - share * this.span, 0, this.seconds - this.span);
    this.dispatchEvent(new Event("change"));
  }

  /** `time` stays where it is, or comes to the middle from outside. */
  zoom(factor, time) {
    this.place(time, this.holds(time) ? this.shareAt(time) : 0.5, this.span / factor);
  }

  scroll(widths) {
    this.place(this.timeAt(widths), 0);
  }

  showAll() {
    this.place(0, 0, this.seconds);
  }
}
