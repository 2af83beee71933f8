// Plays every track at once on one clock, so they agree to the sample and switching is only a
// change of gain. Audio elements would drift apart, and each would hold on to a connection, of
// which a browser allows six.

import { clamp } from "../format.js";
import { Pieces } from "./pieces.js";

const FADE_SECONDS = 0.006; // Too short to hear as a delay, and long enough not to click.
const NOTICE_SECONDS = 0.06; // So that the audio thread knows of all tracks before any is due.
const SHORTEST_LOOP_SECONDS = 0.25;

/**
 * Dispatches `change` when it starts, stops or loops, `move` whenever its time may have changed,
 * `seek`, and `error` if the sound can't be had.
 */
export class Player extends EventTarget {
  /** The start and the end of what is repeated, or null. */
  loop = null;
  #context;
  #pieces;
  #gains = new Map();
  #audible = [];
  #volume = 1;
  #run = null;
  #frame;

  /** In samples: the last stretches that were scheduled, each `from`, `to`, and `at` when. */
  #scheduled = [];
  #resting = 0;

  constructor(previews, layout, signal) {
    super();
    this.seconds = previews.seconds;
    this.#context = new AudioContext({ sampleRate: layout.rate });
    this.#context.onstatechange = () => this.#tell("change");
    this.#pieces = new Pieces(this.#context, previews, layout);
    for (const { name } of previews.tracks) {
      this.#gains.set(name, new GainNode(this.#context, { gain: 0 }));
      this.#gains.get(name).connect(this.#context.destination);
    }
    this.addEventListener("change", () => this.#animate());
    signal.addEventListener("abort", () => {
      this.pause();
      this.#pieces.forget();
      this.#context.close();
    });
  }

  /** Whether it was told to play. It may be `buffering`, or `blocked` until the next click. */
  get playing() {
    return this.#run !== null;
  }

  get buffering() {
    return this.playing && this.#now >= this.#scheduledUntil;
  }

  get blocked() {
    return this.playing && this.#context.state !== "running";
  }

  get time() {
    return this.#sample / this.#context.sampleRate;
  }

  get #now() {
    return Math.round(this.#context.currentTime * this.#context.sampleRate);
  }

  get #scheduledUntil() {
    const last = this.#scheduled.at(-1);
    return last ? last.at + last.to - last.from : -Infinity;
  }

  get #sample() {
    const sounding = this.#scheduled.findLast(({ at }) => at <= this.#now);
    return sounding
      ? Math.min(sounding.from + this.#now - sounding.at, sounding.to)
      : this.#resting;
  }

  play() {
    // Otherwise an iPhone's ring switch would silence it.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    this.#context.resume();
    if (!this.playing) this.#moveTo(this.#sample % this.#pieces.length, true);
  }

  pause() {
    this.#moveTo(this.#sample, false);
  }

  toggle() {
    if (this.playing && !this.blocked) this.pause();
    else this.play();
  }

  /** Leaving a loop ends it. */
  seek(time) {
    if (this.loop && (time < this.loop[0] || time >= this.loop[1])) this.loop = null;
    this.#moveTo(this.#sampleAt(time), this.playing);
    this.#tell("seek");
  }

  /** Wait at this time, and fetch its sound meanwhile. */
  rest(time) {
    this.#moveTo(this.#sampleAt(time), false);
    this.#pieces.at(this.#resting % this.#pieces.length);
  }

  /** Between these times, in either order. It is heard from the next `play` or `playLoop` on. */
  markLoop(...times) {
    const [start, end] = times.map((time) => clamp(time, 0, this.seconds)).sort((a, b) => a - b);
    const latest = Math.max(this.seconds - SHORTEST_LOOP_SECONDS, 0);
    this.loop = [Math.min(start, latest), clamp(start + SHORTEST_LOOP_SECONDS, end, this.seconds)];
    this.#tell("change");
  }

  playLoop() {
    this.seek(this.loop[0]);
    this.play();
  }

  endLoop() {
    this.loop = null;
    this.#moveTo(this.#sample, this.playing);
  }

  setAudible(names) {
    this.#audible = names;
    for (const [name, { gain }] of this.#gains) {
      const target = names.includes(name) ? this.#volume : 0;
      gain.setTargetAtTime(target, this.#context.currentTime, FADE_SECONDS);
    }
  }

  setVolume(gain) {
    this.#volume = gain;
    this.setAudible(this.#audible);
  }

  #sampleAt(time) {
    return clamp(Math.round(time * this.#context.sampleRate), 0, this.#pieces.length);
  }

  #tell(type) {
    this.dispatchEvent(new Event(type));
  }

  #animate() {
    cancelAnimationFrame(this.#frame);
    if (this.playing) this.#frame = requestAnimationFrame(() => this.#animate());
    this.#tell("move");
  }

  #moveTo(sample, playing) {
    this.#run?.abort();
    this.#run = playing ? new AbortController() : null;
    this.#resting = sample;
    this.#scheduled = [];
    if (playing) this.#playOn(sample, this.#run.signal);
    this.#tell("change");
  }

  /** Keep one stretch scheduled behind the one that sounds. No timer: hidden tabs slow those. */
  async #playOn(from, signal) {
    const { size, length } = this.#pieces;
    const [again, end] = this.loop?.map((time) => this.#sampleAt(time)) ?? [undefined, length];
    let sounding, failed;
    try {
      while ((from = from < end ? from : again) !== undefined && !signal.aborted) {
        const piece = await this.#pieces.at(from, again);
        if (signal.aborted) return;
        const to = Math.min(from - (from % size) + size, end);
        const next = this.#schedule(piece, from, to, signal);
        await sounding;
        [sounding, from] = [next, to];
      }
    } catch {
      failed = true;
    }
    await sounding;
    if (signal.aborted) return;
    this.pause();
    if (failed) this.#tell("error");
  }

  /** Resolves when the stretch has been played. */
  #schedule(piece, from, to, signal) {
    const rate = this.#context.sampleRate;
    const at = Math.max(this.#scheduledUntil, this.#now + Math.round(NOTICE_SECONDS * rate));
    this.#scheduled = [...this.#scheduled.slice(-2), { from, to, at }];
    const voices = [...this.#gains.values()].map((gain, track) => {
      const { buffer, begins } = piece[track];
      const voice = new AudioBufferSourceNode(this.#context, { buffer });
      voice.connect(gain);
      voice.start(at / rate, Math.max(from - begins, 0) / rate, (to - from) / rate);
      return voice;
    });
    const stop = () => voices.forEach((voice) => voice.stop());
    signal.addEventListener("abort", stop);
    return new Promise((resolve) => {
      voices[0].onended = () => resolve(signal.removeEventListener("abort", stop));
    });
  }
}
