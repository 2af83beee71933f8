// A track drawn along the timeline: its waveform, its spectrogram, and when it sounds.

import { h } from "../dom.js";
import { clock } from "../format.js";
import { canvas, fillStretches } from "./canvas.js";
import { heedGestures } from "./gestures.js";
import { BAR_PIXELS } from "./sheets.js";

const MOST_SPOKEN = 8;
const HEIGHT_POWER = 0.6; // Under 1, so that a soft voice shows beside a loud one.

function spoken(stretches) {
  const some = stretches
    .slice(0, MOST_SPOKEN)
    .map(({ start, end }) => `${clock(start)} to ${clock(end)}`);
  if (stretches.length > some.length) some.push(`${stretches.length - some.length} more`);
  return some.join(", ") || "never";
}

function peakBetween({ start, end, peaks }, from, to) {
  const [first, last] = [from, to].map((time) => ((time - start) / (end - start)) * peaks.length);
  let peak = 0;
  for (let n = Math.floor(first); n < last; n++) peak = Math.max(peak, peaks[n] ?? 0);
  return Math.min(peak, 1);
}

/** Bars keep to fixed times, so that they don't shimmer while the view scrolls. */
function paintWaveform(context, width, height, view, { outline, detail }) {
  const seconds = (view.span * BAR_PIXELS) / width;
  for (let bar = Math.floor(view.start / seconds); bar * seconds < view.end; bar++) {
    const from = bar * seconds;
    const sheet = detail && detail.start <= from && from < detail.end ? detail : outline;
    const size = Math.max(height * peakBetween(sheet, from, from + seconds) ** HEIGHT_POWER, 1);
    const left = Math.round(width * view.shareAt(from));
    context.fillRect(left, (height - size) / 2, BAR_PIXELS - 1, size);
  }
}

function paintSpectrogram(context, width, height, view, { outline, detail }) {
  const covered = detail && detail.start <= view.start && view.end - 1e-3 <= detail.end;
  context.imageSmoothingQuality = "high";
  for (const sheet of covered ? [detail] : [outline, detail]) {
    const stencil = sheet?.stencil();
    if (!stencil) continue;
    const times = [Math.max(sheet.start, view.start), Math.min(sheet.end, view.end)];
    const [first, last] = times.map(
      (time) => (stencil.width * (time - sheet.start)) / (sheet.end - sheet.start),
    );
    const [left, right] = times.map((time) => width * view.shareAt(time));
    if (right <= left) continue;
    context.clearRect(left, 0, right - left, height);
    context.drawImage(
      stencil,
      first,
      0,
      last - first,
      stencil.height,
      left,
      0,
      right - left,
      height,
    );
  }
  context.globalCompositeOperation = "source-in";
  context.fillRect(0, 0, width, height);
}

/** `marks` are the `stretches` of the bar below, and the `label` that says what they are. */
export function picture(sheets, marks, { view, player, overlaps, signal }) {
  const layers = [];
  const layer = (name, paint, label) => {
    const role = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
    layers.push(canvas({ class: name, ...role }, paint, signal));
    return layers.at(-1).element;
  };
  const stretches = (list) => (context, width, height) =>
    fillStretches(context, list, view, width, 0, height);
  const waveform = (context, width, height, visible) => {
    element.ariaBusy = visible && sheets.require(view, width);
    paintWaveform(context, width, height, view, sheets);
  };

  const element = h(
    "div",
    { class: "picture" },
    layer("shading", stretches(overlaps.list)),
    layer("waveform", waveform),
    layer(
      "spectrogram",
      (context, width, height) => paintSpectrogram(context, width, height, view, sheets),
      "Spectrogram",
    ),
    marks &&
      layer("turns", stretches(marks.stretches), `${marks.label}: ${spoken(marks.stretches)}`),
    h("div", { class: "looped" }),
    h("div", { class: "playhead" }),
  );
  for (const source of [view, sheets]) {
    source.addEventListener("change", () => layers.forEach(({ repaint }) => repaint()));
  }
  heedGestures(element, view, player);
  return element;
}
