// A track drawn along the timeline: its waveform, its spectrogram, and when it sounds.

import { h, svg } from "../dom.js";
import { clock } from "../format.js";
import WaveSurfer from "../vendor/wavesurfer/wavesurfer.esm.js";
import { trackTitle } from "./mix.js";

const MOST_TURNS_SPOKEN = 8;

/** One path, since an hour has thousands of turns. */
function turns(intervals, seconds) {
  const spoken = intervals
    .slice(0, MOST_TURNS_SPOKEN)
    .map(({ start, end }) => `${clock(start)} to ${clock(end)}`);
  if (intervals.length > spoken.length) spoken.push(`${intervals.length - spoken.length} more`);
  const label = `Heard: ${spoken.join(", ") || "never"}`;
  const bars = intervals.map(({ start, end }) => `M${start} 0H${end}V1H${start}z`);
  return svg(
    "svg",
    { class: "turns", viewBox: `0 0 ${seconds} 1`, preserveAspectRatio: "none", role: "img" },
    svg("title", {}, label),
    svg("path", { d: bars.join("") }),
  );
}

export function picture(track, intervals, player, signal) {
  const waveform = h("div", { class: "waveform", "aria-hidden": "true" });
  const spectrogram = h("div", {
    class: "spectrogram",
    role: "img",
    "aria-label": `Spectrogram of ${trackTitle(track.name)}`,
  });
  spectrogram.style.setProperty("--picture", `url("${track.spectrogram}")`);

  function seek({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    player.seek(((clientX - left) / width) * player.seconds);
  }

  const element = h(
    "div",
    { class: "picture", onclick: seek },
    waveform,
    spectrogram,
    intervals && turns(intervals, player.seconds),
    h("div", { class: "playhead" }),
  );

  /** Call it once the element is on the page, where it has a size and a colour. */
  function draw() {
    const colour = () => ({ waveColor: getComputedStyle(waveform).color });
    const wave = WaveSurfer.create({
      container: waveform,
      peaks: [track.peaks],
      duration: player.seconds,
      height: "auto",
      barWidth: 2,
      barGap: 1,
      barRadius: 1,
      barMinHeight: 1,
      cursorWidth: 0,
      interact: false,
      ...colour(),
    });
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => wave.setOptions(colour()), { signal });
    signal.addEventListener("abort", () => wave.destroy());
  }

  return { element, draw };
}
