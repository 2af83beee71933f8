// How to read the tracks, and how they were made.

import { h } from "../dom.js";
import { count, duration, kilohertz, percent } from "../format.js";

function counted({ sources, confidence, runner_up, runner_up_confidence }) {
  return (
    `Auto found ${count(sources, "source")}, and is ${percent(confidence)} sure. The next ` +
    `likeliest number is ${runner_up}, at ${percent(runner_up_confidence)}. If a voice is ` +
    "missing or split in two, separate again and give the number."
  );
}

export function legend(metrics, previews) {
  const entry = (term, text) => h("div", {}, h("dt", {}, term), h("dd", {}, text));
  return h(
    "dl",
    { class: "legend" },
    metrics.count && entry("Number of sources", counted(metrics.count)),
    entry(
      "Pictures",
      `Each track shows its waveform, then its spectrum up to ${kilohertz(previews.top_hz)}. ` +
        "The bar below marks when that source is heard.",
    ),
    entry(
      "Confidence",
      "The estimated chance that a track is well separated. Your ears have the last word.",
    ),
    metrics.scores &&
      entry(
        "Scores",
        "In dB against the references, and higher is better. SDR is overall quality, SIR " +
          "freedom from other sources, SAR from artifacts, ISR the stereo image and MER the " +
          "direction.",
      ),
    entry(
      "Downloads",
      "You hear compressed previews here, and the downloads have the full quality. " +
        `Separated by the ${metrics.options.method} method in ${duration(metrics.timings.total)}.`,
    ),
  );
}
