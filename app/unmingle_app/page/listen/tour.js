// Plays a few seconds of the mixture, and then of each source alone.

import { MIXTURE } from "./mix.js";

const EXCERPT_SECONDS = 4;
const WATCH_MS = 50;

/** Each source is heard from the start of its longest turn. */
function stops(sources) {
  const length = ({ start, end }) => end - start;
  const turns = sources
    .filter(({ intervals }) => intervals.length)
    .map(({ index, intervals }) => ({
      name: String(index),
      start: intervals.reduce((best, each) => (length(each) > length(best) ? each : best)).start,
    }));
  return [{ name: MIXTURE, start: turns[0]?.start ?? 0 }, ...turns];
}

/** Dispatches `change` when it starts or ends. It ends as soon as the listener takes over. */
export class Tour extends EventTarget {
  #player;
  #mix;
  #stops;
  #watch = null;

  constructor(player, mix, sources) {
    super();
    this.#player = player;
    this.#mix = mix;
    this.#stops = stops(sources);
    player.addEventListener("seek", () => this.#watchWith(null));
    mix.addEventListener("change", () => this.#watchWith(null));
  }

  get running() {
    return this.#watch !== null;
  }

  start([stop, ...later] = this.#stops) {
    const player = this.#player;
    const start = Math.max(0, Math.min(stop.start, player.seconds - EXCERPT_SECONDS));
    const end = Math.min(start + EXCERPT_SECONDS, player.seconds);
    this.#mix.setSolo(stop.name);
    player.seek(start);
    player.play();

    const watch = () => {
      if (player.time >= end - WATCH_MS / 1000) later.length ? this.start(later) : this.stop();
      else if (!player.playing) this.#watchWith(null);
    };
    this.#watchWith(setInterval(watch, WATCH_MS));
  }

  stop() {
    this.#watchWith(null);
    this.#player.pause();
  }

  #watchWith(timer) {
    clearInterval(this.#watch);
    this.#watch = timer;
    this.dispatchEvent(new Event("change"));
  }
}
