// The stretches in which people talk at once, and going from one to the next.

const SHORTEST_SECONDS = 0.2;
const BRIDGED_SECONDS = 0.5;
const LEAD_SECONDS = 1;
const SHOWN_SECONDS = 12;

function overlapsOf(sources) {
  const edges = sources
    .flatMap(({ intervals }) =>
      intervals.flatMap(({ start, end }) => [
        [start, 1],
        [end, -1],
      ]),
    )
    .sort(([time, step], [otherTime, otherStep]) => time - otherTime || step - otherStep);
  const found = [];
  let speaking = 0;
  for (const [time, step] of edges) {
    speaking += step;
    if (step > 0 && speaking === 2 && !(time - found.at(-1)?.end < BRIDGED_SECONDS))
      found.push({ start: time });
    if (step < 0 && speaking === 1) found.at(-1).end = time;
  }
  return found.filter(({ start, end }) => end - start >= SHORTEST_SECONDS);
}

export class Overlaps {
  #sources;
  #player;
  #view;

  constructor(sources, player, view) {
    this.list = overlapsOf(sources);
    this.#sources = sources;
    this.#player = player;
    this.#view = view;
  }

  /** An overlap is heard from a moment before it, but not from within the one before. */
  #cue(number) {
    return Math.max(this.list[number].start - LEAD_SECONDS, this.list[number - 1]?.end ?? 0);
  }

  /** The number, from 0, of the last whose cue has been reached, or -1. */
  get #reached() {
    return this.list.findLastIndex((_, number) => this.#cue(number) <= this.#player.time + 0.01);
  }

  /** The number of the one that the playhead is at, or null. */
  get current() {
    const number = this.#reached;
    return this.#player.time <= this.list[number]?.end ? number : null;
  }

  /** The tracks that sound in it. */
  tracks(number) {
    const { start, end } = this.list[number];
    const sounds = ({ intervals }) =>
      intervals.some((turn) => turn.start < end && turn.end > start);
    return this.#sources.filter(sounds).map(({ index }) => String(index));
  }

  /** The stretch to loop for it. */
  stretch(number) {
    return [this.#cue(number), this.list[number].end + LEAD_SECONDS];
  }

  next() {
    const unheard = !this.#player.time && !this.#player.playing; // The first may be cued at 0.
    this.#go(unheard ? 0 : this.#reached + 1);
  }

  previous() {
    this.#go(this.#reached - (this.current === null ? 0 : 1));
  }

  /** Past either end, it goes round. */
  #go(wanted) {
    if (!this.list.length) return;
    const number = (wanted + this.list.length) % this.list.length;
    const { start, end } = this.list[number];
    const fitting = Math.max(SHOWN_SECONDS, 2 * (end - start));
    const span = this.#view.span;
    this.#view.place(
      (start + end) / 2,
      0.5,
      span > 3 * fitting || span < end - start + 2 ? fitting : span,
    );
    this.#player.seek(this.#cue(number));
    this.#player.play();
  }
}
