// Which tracks are heard: one solo track, or else every part of the mixture that isn't muted.

export const MIXTURE = "mixture";
export const BACKGROUND = "background";

const TITLES = { [MIXTURE]: "Mixture", [BACKGROUND]: "Background" };

export const trackTitle = (name) => TITLES[name] ?? `Source ${name}`;

/** Dispatches `change`. */
export class Mix extends EventTarget {
  solo = MIXTURE;
  muted = new Set();

  constructor(names) {
    super();
    this.names = names;
  }

  isAudible(name) {
    return this.solo ? name === this.solo : name !== MIXTURE && !this.muted.has(name);
  }

  setSolo(name) {
    this.solo = name;
    this.muted.delete(name);
    this.dispatchEvent(new Event("change"));
  }

  toggleSolo(name) {
    this.setSolo(this.solo === name ? null : name);
  }

  /** Ends any solo, since the change couldn't be heard otherwise. */
  toggleMute(name) {
    if (!this.muted.delete(name)) this.muted.add(name);
    this.setSolo(null);
  }

  /** What is heard, in words. */
  toString() {
    const heard = this.names.filter((name) => this.isAudible(name));
    if (heard.length < 2) return heard.length ? trackTitle(heard[0]) : "All muted";
    return this.muted.size ? `Sources ${heard.join(", ")}` : "All sources";
  }
}
