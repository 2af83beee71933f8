// All tracks, cut at the same places into pieces. Only those near the playhead are held.

import { decode } from "./mp3.js";

const PIECE_SECONDS = 8;

export class Pieces {
  #held = new Map();
  #decode;

  constructor(context, { tracks, seconds }, layout) {
    this.size = PIECE_SECONDS * layout.rate;
    this.length = Math.round(seconds * layout.rate);
    this.#decode = (start, stop, signal) =>
      Promise.all(tracks.map(({ audio }) => decode(context, audio, layout, start, stop, signal)));
  }

  /**
   * Each track's part of the piece that holds this sample. The next is fetched meanwhile, and the one
   * with the sample `kept` is not forgotten.
   */
  at(sample, kept = sample) {
    const number = Math.floor(sample / this.size);
    this.forget((other) => Math.abs(other - number) > 1 && other !== Math.floor(kept / this.size));
    const piece = this.#load(number);
    if ((number + 1) * this.size < this.length) this.#load(number + 1);
    return piece;
  }

  forget(isFar = () => true) {
    for (const [number, { loading }] of this.#held) {
      if (!isFar(number)) continue;
      loading.abort();
      this.#held.delete(number);
    }
  }

  #load(number) {
    if (!this.#held.has(number)) {
      const loading = new AbortController();
      const piece = this.#decode(number * this.size, (number + 1) * this.size, loading.signal);
      piece.catch(() => loading.signal.aborted || this.#held.delete(number));
      this.#held.set(number, { piece, loading });
    }
    return this.#held.get(number).piece;
  }
}
