// Which tracks are heard: one solo track, or those that aren't muted, or else the recording itself.

export const MIXTURE = "mixture";
export const BACKGROUND = "background";

const TITLES = { [MIXTURE]: "Mixture", [BACKGROUND]: "Background" };

/** Dispatches `change`. A track's `name` is its index or one of those two. */
export class Mix extends EventTarget {
  solo = null;
  muted = new Set();
  #talkers;

  constructor(names, sources) {
    super();
    this.names = names;
    this.#talkers = sources;
  }

  /** What its talker is called, if anything. */
  talker(name) {
    return this.#talkers.find(({ index }) => String(index) === name)?.name;
  }

  title(name) {
    return this.talker(name) ?? TITLES[name] ?? `Source ${name}`;
  }

  setTalkers(sources) {
    this.#talkers = sources;
    this.#changed();
  }

  isAudible(name) {
    if (this.solo) return name === this.solo;
    return this.muted.size ? name !== MIXTURE && !this.muted.has(name) : name === MIXTURE;
  }

  /** Names that are no track's are passed over. */
  set(solo, muted = [...this.muted]) {
    this.solo = this.names.includes(solo) ? solo : null;
    this.muted = new Set(muted.filter((name) => name !== MIXTURE && this.names.includes(name)));
    this.#changed();
  }

  toggleSolo(name) {
    this.set(this.solo === name ? null : name);
  }

  /** Ends any solo, since the change couldn't be heard otherwise. */
  toggleMute(name) {
    if (!this.muted.delete(name)) this.muted.add(name);
    this.set(null);
  }

  /** What is heard, in words. */
  toString() {
    const heard = this.names.filter((name) => this.isAudible(name));
    if (heard.length < 2) return heard.length ? this.title(heard[0]) : "All muted";
    if (this.muted.size === 1) return `All but ${this.title([...this.muted][0])}`;
    return `${heard.length} of ${this.names.length - 1} tracks`;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
