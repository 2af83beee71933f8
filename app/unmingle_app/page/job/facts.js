// What a job is called, where it is, and its facts in a line.

import { count, duration } from "../format.js";

export const jobAddress = (id) => `#/jobs/${id}`;

export function jobName({ files: [first, ...others] }) {
  return (first || "Untitled recording") + (others.length ? ` and ${others.length} more` : "");
}

export function jobFacts({ input, options: { sources } }) {
  const counted = sources === "auto" ? [] : [count(sources, "source")];
  if (!input) return counted; // It is yet to be fetched.
  return [duration(input.seconds), count(input.channels, "microphone"), ...counted];
}
