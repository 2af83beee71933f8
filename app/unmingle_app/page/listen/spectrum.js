// The spectrogram of decoded sound, on the scale of those that the service draws.

const WINDOW_SECONDS = 0.032;
const RANGE_DB = 70;

/** A transform of `size` points, in place, of samples that were put in bit-reversed order. */
function fftOf(size) {
  const turns = (wave) =>
    Float32Array.from({ length: size / 2 }, (_, n) => wave((-2 * Math.PI * n) / size));
  const [cosines, sines] = [turns(Math.cos), turns(Math.sin)];
  return (real, imaginary) => {
    for (let half = 1; half < size; half *= 2) {
      for (let k = 0; k < half; k++) {
        const cosine = cosines[(k * size) / (2 * half)];
        const sine = sines[(k * size) / (2 * half)];
        for (let even = k, odd = k + half; even < size; even += 2 * half, odd += 2 * half) {
          const x = real[odd] * cosine - imaginary[odd] * sine;
          const y = real[odd] * sine + imaginary[odd] * cosine;
          real[odd] = real[even] - x;
          imaginary[odd] = imaginary[even] - y;
          real[even] += x;
          imaginary[even] += y;
        }
      }
    }
  };
}

/** The `rows` up to the previews' top, and `shades` from 0 to 255: a column for each centre, lowest row first. */
export function spectrogram(
  [left, right],
  rate,
  centres,
  { top_hz: topHz, full_shade: fullShade },
) {
  const length = Math.round(WINDOW_SECONDS * rate);
  const bits = Math.ceil(Math.log2(length));
  const size = 2 ** bits;
  const rows = Math.min(Math.round((topHz * size) / rate), size / 2);
  const hann = Float32Array.from(
    { length },
    (_, n) => Math.sin((Math.PI * n) / length) ** 2 / length,
  );
  const reversed = new Uint16Array(size);
  for (let n = 1; n < size; n++) reversed[n] = (reversed[n >> 1] >> 1) | ((n & 1) << (bits - 1));

  const transform = fftOf(size);
  const [real, imaginary] = [new Float32Array(size), new Float32Array(size)];
  const shades = new Uint8ClampedArray(rows * centres.length);
  centres.forEach((centre, column) => {
    real.fill(0);
    imaginary.fill(0);
    const first = Math.round(centre - length / 2);
    for (let n = Math.max(-first, 0); n < Math.min(length, left.length - first); n++) {
      real[reversed[n]] = hann[n] * (left[first + n] + right[first + n]);
    }
    transform(real, imaginary);
    for (let row = 1; row <= rows; row++) {
      const power = ((real[row] ** 2 + imaginary[row] ** 2) * row) / rows / fullShade ** 2;
      shades[column * rows + row - 1] = 255 * (1 + (10 * Math.log10(power)) / RANGE_DB);
    }
  });
  return { rows, shades };
}
