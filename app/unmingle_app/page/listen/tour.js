// Plays a few seconds of the mixture, and then of each source alone.

import { MIXTURE } from "./mix.js";

const EXCERPT_SECONDS = 4;
const LEAD_SECONDS = 0.5;
const WATCH_MS = 50;

/** The mixture is heard at its longest overlap, and each source where it overlaps longest, or else in
 * its longest turn. */
function stops(sources, overlaps) {
  const longest = (stretches) =>
    stretches.toSorted((one, other) => other.end - other.start - (one.end - one.start))[0]?.start;
  const shared = (turn) =>
    overlaps.map(({ start, end }) => ({
      start: Math.max(start, turn.start),
      end: Math.min(end, turn.end),
    }));
  const turns = sources
    .filter(({ intervals }) => intervals.length)
    .map(({ index, intervals }) => {
      const within = intervals.flatMap(shared).filter(({ start, end }) => start < end);
      return { name: String(index), start: longest(within) ?? longest(intervals) };
    });
  return [{ name: MIXTURE, start: longest(overlaps) ?? turns[0]?.start ?? 0 }, ...turns];
}

/** Dispatches `change` when it starts or ends. It ends as soon as the listener takes over. */
export class Tour extends EventTarget {
  #player;
  #mix;
  #stops;
  #watch = null;

  constructor({ player, mix, metrics, overlaps }) {
    super();
    this.#player = player;
    this.#mix = mix;
    this.#stops = () => stops(metrics.sources, overlaps.list);
    player.addEventListener("seek", () => this.#watchWith(null));
    mix.addEventListener("change", () => this.#watchWith(null));
  }

  get running() {
    return this.#watch !== null;
  }

  start([stop, ...later] = this.#stops()) {
    const player = this.#player;
    const start = Math.max(
      0,
      Math.min(stop.start - LEAD_SECONDS, player.seconds - EXCERPT_SECONDS),
    );
    const end = Math.min(start + EXCERPT_SECONDS, player.seconds);
    this.#mix.set(stop.name);
    player.seek(start);
    player.play();

    const watch = () => {
      if (player.time >= end - WATCH_MS / 1000) later.length ? this.start(later) : this.stop();
      else if (!player.playing) this.#watchWith(null);
    };
    this.#watchWith(setInterval(watch, WATCH_MS));
  }

  stop() {
    this.#mix.set(null);
    this.#player.pause();
  }

  #watchWith(timer) {
    clearInterval(this.#watch);
    this.#watch = timer;
    this.dispatchEvent(new Event("change"));
  }
}
