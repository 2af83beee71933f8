// Decoding any stretch of a preview from just its bytes. The previews are MP3 at a constant bit
// rate: frames of one size, the first of which only describes the others.

import * as api from "../api.js";

const MPEG_1 = {
  frameSamples: 1152,
  rates: [44100, 48000, 32000],
  kilobits: [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
};
const MPEG_2 = {
  frameSamples: 576,
  rates: [22050, 24000, 16000],
  kilobits: [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
};

/** By how many samples the encoder and a decoder together delay the sound. */
const DELAY = 1105;

/** A frame borrows bits from those before it, and overlaps both of its neighbours. */
const FRAMES_BEFORE = 8;
const FRAMES_AFTER = 2;

/** The `rate`, `frameSamples` and `frameBytes` that all of a job's previews share. */
export async function readLayout(url) {
  const header = new Uint8Array(await api.bytes(url, 0, 4));
  const { frameSamples, rates, kilobits } = header[1] & 0b1000 ? MPEG_1 : MPEG_2;
  const rate = rates[(header[2] >> 2) & 0b11];
  const bytesPerSecond = 125 * kilobits[header[2] >> 4];
  return { rate, frameSamples, frameBytes: (frameSamples * bytesPerSecond) / rate };
}

/**
 * Samples `start` to `stop`, as a `buffer` with some to spare, and the sample that it `begins` at.
 * The context must run at the layout's rate.
 */
export async function decode(context, url, layout, start, stop, signal) {
  const { frameSamples, frameBytes } = layout;
  const first = Math.max(0, Math.floor(start / frameSamples) - FRAMES_BEFORE);
  const last = Math.ceil((stop + DELAY) / frameSamples) + FRAMES_AFTER;
  const bytes = await api.bytes(url, (1 + first) * frameBytes, (1 + last) * frameBytes, signal);
  const ends = (first + bytes.byteLength / frameBytes) * frameSamples - DELAY;
  const buffer = await context.decodeAudioData(bytes);
  // Counted from the end, since a decoder may drop the frames whose borrowed bits it lacks.
  return { buffer, begins: ends - buffer.length };
}
