// What a job is called, and what tells it from other runs of the same recording.

import { count, duration } from "../format.js";

const MICROPHONES = { nearest: "nearest microphones", own: "own microphones" };
const OPTIONS = {
  background_db: (gain) => `room tone at ${gain} dB`,
  dereverb: (wanted) => wanted && "echo taken out",
  join: () => "parts joined",
  microphone: (choice) => MICROPHONES[choice] ?? `microphone ${choice}`,
};

export function jobName({ files: [first, ...others] }) {
  return (first || "Untitled recording") + (others.length ? ` and ${others.length} more` : "");
}

function setting([name, value]) {
  const words = name.replace(/_ms$/, "").replaceAll("_", " ");
  return OPTIONS[name]?.(value) ?? `${words} ${value}${name.endsWith("_ms") ? " ms" : ""}`;
}

export function jobFacts({ input, options, requested, references }) {
  const { sources = "auto", method, ...settings } = requested;
  const counted = sources === "auto" ? " (counted)" : "";
  return [
    input && duration(input.seconds),
    input && count(input.channels, "microphone"),
    options.sources !== "auto" && count(options.sources, "source") + counted,
    method && method !== "best" && `${method} method`,
    ...Object.entries(settings).map(setting),
    references.length > 0 && count(references.length, "reference"),
  ]
    .filter(Boolean)
    .join(" · ");
}
