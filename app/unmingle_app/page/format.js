// Numbers as people read them.

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const count = (number, noun) => `${number}\u00a0${noun}${number === 1 ? "" : "s"}`;
export const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);
export const kilohertz = (hertz) => `${+(hertz / 1000).toFixed(1)} kHz`;
export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

/** A place on a timeline: 0:07, 12:30 or 1:02:03, or with `tenths` 0:07.5. */
export function clock(seconds, tenths = false) {
  if (tenths) return `${clock(seconds + 1e-6)}.${Math.floor((seconds + 1e-6) * 10) % 10}`;
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  if (!parts[0]) parts.shift();
  return parts.map((part, place) => String(part).padStart(place ? 2 : 1, "0")).join(":");
}

/** A length of time: 8 s, 1 min 30 s, 12 min or 1.5 h. */
export function duration(seconds) {
  if (seconds < 59.5) return `${Math.max(1, Math.round(seconds))} s`;
  const [minutes, rest] = [Math.floor(Math.round(seconds) / 60), Math.round(seconds) % 60];
  if (minutes < 5 && rest) return `${minutes} min ${rest} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return `${+(seconds / 3600).toFixed(1)} h`;
}

export function size(bytes) {
  const [unit, name] = bytes < 1e6 ? [1e3, "kB"] : bytes < 1e9 ? [1e6, "MB"] : [1e9, "GB"];
  return `${+(bytes / unit).toFixed(1)} ${name}`;
}

export function moment(timestamp) {
  return new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
