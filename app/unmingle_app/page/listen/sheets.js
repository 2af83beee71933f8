// What is known of a track's look, in as much detail as the view needs.
//
// A sheet has a `start` and an `end` in seconds, evenly spaced `peaks` from 0 to 1, and a `stencil()`
// of its spectrogram. The outline covers the whole track. Closer up there are the service's levels
// of detail, and closest the sound itself.

import * as api from "../api.js";
import { clamp } from "../format.js";
import { decode } from "./mp3.js";
import { spectrogram } from "./spectrum.js";

export const BAR_PIXELS = 3;
const MARGIN = 0.25;
const SETTLE_MS = 40;
const MOST_DECODED_SECONDS = 40;
const SHORTEST_HOP_SECONDS = 0.004;
const PREVIEW_PEAK = 0.89;

/** Red, green and blue added up, at even steps along the palette of the service's pictures. */
const PALETTE = [42, 172, 304, 398, 665];
const SHADES = Uint8ClampedArray.from({ length: 766 }, (_, sum) => {
  const step = clamp(
    PALETTE.findLastIndex((each) => each <= sum),
    0,
    PALETTE.length - 2,
  );
  return (
    (255 * (step + (sum - PALETTE[step]) / (PALETTE[step + 1] - PALETTE[step]))) /
    (PALETTE.length - 1)
  );
});
const INK = Uint8ClampedArray.from({ length: 256 }, (_, shade) => 290 * (shade / 255) ** 1.6);

/** An image whose opacity is the shade. Filled with a track's colour, it suits light and dark. */
function stencil(columns, rows, shadeAt) {
  const image = new ImageData(columns, rows);
  for (let y = 0, at = 3; y < rows; y++) {
    for (let x = 0; x < columns; x++, at += 4) image.data[at] = INK[shadeAt(x, rows - 1 - y)];
  }
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function once(make) {
  let made;
  return () => (made ??= make());
}

async function outlineStencil(url, signal) {
  const bitmap = await createImageBitmap(await api.file(url, signal));
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  const { data } = context.getImageData(0, 0, width, height);
  return stencil(width, height, (x, row) => {
    const at = 4 * ((height - 1 - row) * width + x);
    return SHADES[data[at] + data[at + 1] + data[at + 2]];
  });
}

/** Each column is the square root of its peak, and then the shades of its rows, as bytes. */
async function fromLevel(url, { seconds, offset, columns, rows }, start, end, signal) {
  const [first, stop] = [Math.floor(start / seconds), Math.min(Math.ceil(end / seconds), columns)];
  const size = 1 + rows;
  const bytes = new Uint8Array(
    await api.bytes(url, offset + first * size, offset + stop * size, signal),
  );
  return {
    start: first * seconds,
    end: stop * seconds,
    peaks: Float32Array.from({ length: stop - first }, (_, n) => (bytes[n * size] / 255) ** 2),
    stencil: once(() => stencil(stop - first, rows, (x, row) => bytes[x * size + 1 + row])),
  };
}

async function fromSound(url, layout, previews, start, end, columns, signal) {
  const { rate } = layout;
  const [first, stop] = [Math.floor(start * rate), Math.ceil(end * rate)];
  const context = new OfflineAudioContext(2, 1, rate);
  const { buffer, begins } = await decode(context, url, layout, first, stop, signal);
  const channels = [0, 1].map((channel) => buffer.getChannelData(channel));
  const peaks = new Float32Array(columns);
  for (const samples of channels) {
    for (let n = Math.max(first, begins); n < Math.min(stop, begins + samples.length); n++) {
      const column = Math.floor(((n - first) * columns) / (stop - first));
      peaks[column] = Math.max(peaks[column], Math.abs(samples[n - begins]) / PREVIEW_PEAK);
    }
  }
  const draw = () => {
    const length = Math.min(columns, Math.ceil((end - start) / SHORTEST_HOP_SECONDS));
    const centres = Array.from(
      { length },
      (_, n) => first - begins + ((n + 0.5) * (stop - first)) / length,
    );
    const { rows, shades } = spectrogram(channels, rate, centres, previews);
    return stencil(length, rows, (x, row) => shades[x * rows + row]);
  };
  return { start, end, peaks, stencil: once(draw) };
}

const secondsAColumn = ({ start, end, peaks }) => (end - start) / peaks.length;

/** Dispatches `change` when more is known, and `error` with a problem as its `detail`. */
export class Sheets extends EventTarget {
  /** The sheet that was last fetched, if any. */
  detail = null;
  #track;
  #previews;
  #layout;
  #signal;
  #wanted = null;
  #picture;

  constructor(track, previews, layout, signal) {
    super();
    [this.#track, this.#previews, this.#layout, this.#signal] = [track, previews, layout, signal];
    this.outline = {
      start: 0,
      end: previews.seconds,
      peaks: track.peaks,
      stencil: () => this.#stencil(),
    };
  }

  /** Fetch what a view of this width lacks, once it has come to rest. Returns whether it lacks any. */
  require(view, width) {
    const needed = (view.span * BAR_PIXELS) / width;
    const level = this.#previews.levels.findLast(({ seconds }) => seconds <= needed);
    const decodes = !level && view.span <= MOST_DECODED_SECONDS;
    const chosen = level ?? (decodes ? null : this.#previews.levels[0]);
    const best = decodes ? needed : Math.max(needed, chosen?.seconds ?? Infinity);
    const serves = (sheet, seconds) =>
      sheet.start <= view.start + 1e-3 && view.end - 1e-3 <= sheet.end && seconds <= 1.001 * best;
    if (serves(this.outline, secondsAColumn(this.outline))) this.detail = null;
    if (
      [this.outline, this.detail].some((sheet) => sheet && serves(sheet, secondsAColumn(sheet)))
    ) {
      this.#wanted?.loading.abort();
      this.#wanted = null;
      return false;
    }
    if (!(this.#wanted && serves(this.#wanted, this.#wanted.seconds)))
      this.#fetch(view, chosen, needed / 2);
    return true;
  }

  async #fetch(view, level, decodedSeconds) {
    const start = Math.max(view.start - MARGIN * view.span, 0);
    const end = Math.min(view.end + MARGIN * view.span, view.seconds);
    this.#wanted?.loading.abort();
    const wanted = {
      start,
      end,
      seconds: level?.seconds ?? decodedSeconds,
      loading: new AbortController(),
    };
    const signal = AbortSignal.any([this.#signal, (this.#wanted = wanted).loading.signal]);
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    if (signal.aborted) return;
    const { audio, detail } = this.#track;
    const columns = Math.ceil((end - start) / decodedSeconds);
    const loading = level
      ? fromLevel(detail, level, start, end, signal)
      : fromSound(audio, this.#layout, this.#previews, start, end, columns, signal);
    this.#await(
      loading,
      signal,
      (sheet) => (this.detail = sheet),
      () => (this.#wanted = null),
    );
  }

  /** Null until it has come. */
  #stencil() {
    if (this.#picture === undefined) {
      this.#picture = null;
      const loading = outlineStencil(this.#track.spectrogram, this.#signal);
      this.#await(
        loading,
        this.#signal,
        (made) => (this.#picture = made),
        () => (this.#picture = undefined),
      );
    }
    return this.#picture;
  }

  /** What fails is `forgotten`, so that the next look asks again. */
  async #await(loading, signal, kept, forgotten) {
    try {
      const result = await loading;
      if (signal.aborted) return;
      kept(result);
      this.dispatchEvent(new Event("change"));
    } catch (problem) {
      if (signal.aborted) return;
      forgotten();
      this.dispatchEvent(new CustomEvent("error", { detail: problem }));
    }
  }
}
