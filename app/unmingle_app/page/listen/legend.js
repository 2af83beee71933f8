// How to read the tracks, and how they were made.

import { h } from "../dom.js";
import { duration, kilohertz } from "../format.js";

export function legend(metrics, previews) {
  const entry = (term, text) => h("div", {}, h("dt", {}, term), h("dd", {}, text));
  return h(
    "dl",
    { class: "legend" },
    entry(
      "Pictures",
      `Each track shows its waveform, then its pitches up to ${kilohertz(previews.top_hz)}. ` +
        "The bar below marks when it is heard. Amber marks where people talk at once.",
    ),
    entry(
      "Getting around",
      "Click to seek, and drag with the mouse to loop. Turn the wheel or pinch to zoom. The strip " +
        "at the top is the whole recording. Click a name to change it.",
    ),
    entry("Quality", "It is estimated from the tracks alone. Your ears have the last word."),
    metrics.scores &&
      entry(
        "Scores",
        "In dB against the references, and higher is better. SDR is overall quality, SIR " +
          "freedom from other sources, SAR from artifacts, ISR the stereo picture and MER " +
          "the direction.",
      ),
    entry(
      "Downloads",
      "You hear compressed previews here, and the downloads have the full quality. " +
        `The separation took ${duration(metrics.timings.total)}.`,
    ),
  );
}
