// Plays every track at once on one timeline, so that switching is only a change of gain.
// Audio elements fetch by Range, which makes an hour as quick to open and seek as a clip.

const FADE_SECONDS = 0.006; // Too short to hear as a delay, and long enough not to click.
const WATCH_MS = 100;
const NUDGE_SECONDS = 0.02;
const JUMP_SECONDS = 0.25;

/** Dispatches `change` when it starts, stops, stalls or seeks, and `error` if a track fails. */
export class Player extends EventTarget {
  /** Whether the listener wants sound. It may still be `buffering`. */
  playing = false;
  buffering = false;

  #context = new AudioContext();
  #gains = new Map();
  #elements;

  constructor({ tracks, seconds }, signal) {
    super();
    this.seconds = seconds;
    this.#elements = tracks.map((track) => this.#connect(track, signal));
    const watch = setInterval(() => this.#watch(), WATCH_MS);
    signal.addEventListener("abort", () => {
      clearInterval(watch);
      this.playing = false;
      for (const element of this.#elements) {
        element.removeAttribute("src");
        element.load(); // Ends its download.
      }
      this.#context.close();
    });
  }

  get time() {
    return Math.min(this.#elements[0].currentTime, this.seconds);
  }

  play() {
    // Otherwise an iPhone's ring switch would silence it.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    this.#context.resume();
    const time = this.#elements[0].ended || this.time >= this.seconds ? 0 : this.time;
    for (const element of this.#elements) if (element.error) element.load();
    this.playing = true;
    // Safari lets an element play later only if it was once started by a click.
    this.#start();
    this.seek(time);
  }

  pause() {
    this.playing = false;
    this.#hold();
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  seek(time) {
    const within = Math.min(Math.max(time, 0), this.seconds);
    for (const element of this.#elements) element.currentTime = within;
    this.#hold();
  }

  setAudible(name, audible) {
    const { gain } = this.#gains.get(name);
    gain.setTargetAtTime(audible ? 1 : 0, this.#context.currentTime, FADE_SECONDS);
  }

  #connect({ name, audio }, signal) {
    const element = new Audio(audio);
    element.preload = "metadata";
    const gain = new GainNode(this.#context, { gain: 0 });
    const source = this.#context.createMediaElementSource(element);
    source.connect(gain).connect(this.#context.destination);
    this.#gains.set(name, gain);

    const on = (type, listener) => element.addEventListener(type, listener, { signal });
    on("canplay", () => this.#watch());
    on("seeked", () => this.#watch());
    on("ended", () => this.pause());
    on("error", () => {
      this.pause();
      this.dispatchEvent(new Event("error"));
    });
    return element;
  }

  #start() {
    for (const element of this.#elements) {
      element.play().catch(({ name }) => name === "NotAllowedError" && this.pause());
    }
  }

  /** Stop every track, until all of them can go on together. */
  #hold() {
    for (const element of this.#elements) element.pause();
    this.buffering = this.playing;
    this.dispatchEvent(new Event("change"));
  }

  #watch() {
    if (!this.playing) return;
    const isReady = (each) => !each.seeking && each.readyState >= each.HAVE_FUTURE_DATA;
    if (this.#elements.some((each) => each.ended)) this.pause();
    else if (!this.#elements.every(isReady)) this.#hold();
    else if (!this.buffering) this.#keepInStep();
    else {
      this.buffering = false;
      this.#start();
      this.dispatchEvent(new Event("change"));
    }
  }

  #keepInStep() {
    const [leader, ...followers] = this.#elements;
    if (leader.paused) return this.pause(); // By the system, as when headphones come off.
    for (const follower of followers) {
      const lag = leader.currentTime - follower.currentTime;
      if (Math.abs(lag) > JUMP_SECONDS) return this.seek(leader.currentTime);
      follower.playbackRate = Math.abs(lag) > NUDGE_SECONDS ? 1 + 0.05 * Math.sign(lag) : 1;
    }
  }
}
