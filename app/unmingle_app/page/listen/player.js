// Plays every track at once on one clock, so they agree to the sample and switching is only a
// change of gain. Audio elements would drift apart, and each would hold on to a connection, of
// which a browser allows six.

import { Pieces } from "./pieces.js";

const FADE_SECONDS = 0.006; // Too short to hear as a delay, and long enough not to click.
const NOTICE_SECONDS = 0.06; // So that the audio thread knows of all tracks before any is due.

/** Dispatches `change` when it starts or stops, `seek`, and `error` if the sound can't be had. */
export class Player extends EventTarget {
  #context;
  #pieces;
  #gains = new Map();
  #run = null;

  /** In samples: what is scheduled without a gap, and when the context would play sample 0. */
  #from = 0;
  #to = 0;
  #origin = 0;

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
    this.#pieces.at(0);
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
    return this.playing && this.#sample === this.#to;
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

  get #sample() {
    return Math.min(Math.max(this.#now - this.#origin, this.#from), this.#to);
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

  seek(time) {
    const sample = Math.round(time * this.#context.sampleRate);
    this.#tell("seek");
    this.#moveTo(Math.min(Math.max(sample, 0), this.#pieces.length), this.playing);
  }

  setAudible(name, audible) {
    const { gain } = this.#gains.get(name);
    gain.setTargetAtTime(audible ? 1 : 0, this.#context.currentTime, FADE_SECONDS);
  }

  #tell(type) {
    this.dispatchEvent(new Event(type));
  }

  #moveTo(sample, playing) {
    this.#run?.abort();
    this.#run = playing ? new AbortController() : null;
    this.#from = this.#to = sample;
    this.#origin = -Infinity;
    if (playing) this.#playOn(this.#run.signal);
    this.#tell("change");
  }

  /** Keep one piece scheduled behind the one that sounds. No timer: hidden tabs slow those. */
  async #playOn(signal) {
    let sounding, failed;
    try {
      while (this.#to < this.#pieces.length && !signal.aborted) {
        const piece = await this.#pieces.at(this.#to);
        if (signal.aborted) return;
        const next = this.#schedule(piece, signal);
        await sounding;
        sounding = next;
      }
    } catch {
      failed = true;
    }
    await sounding;
    if (signal.aborted) return;
    this.pause();
    if (failed) this.#tell("error");
  }

  /** Resolves when the piece has been played. */
  #schedule(piece, signal) {
    const rate = this.#context.sampleRate;
    const { size, length } = this.#pieces;
    const start = this.#to;
    const soonest = this.#now + Math.round(NOTICE_SECONDS * rate);
    if (this.#origin + start < soonest) {
      this.#origin = soonest - start;
      this.#from = start;
    }
    this.#to = Math.min(start - (start % size) + size, length);

    const voices = [...this.#gains.values()].map((gain, track) => {
      const { buffer, begins } = piece[track];
      const voice = new AudioBufferSourceNode(this.#context, { buffer });
      voice.connect(gain);
      const offset = Math.max(start - begins, 0);
      voice.start((this.#origin + start) / rate, offset / rate, (this.#to - start) / rate);
      return voice;
    });
    const stop = () => voices.forEach((voice) => voice.stop());
    signal.addEventListener("abort", stop);
    return new Promise((resolve) => {
      voices[0].onended = () => resolve(signal.removeEventListener("abort", stop));
    });
  }
}
