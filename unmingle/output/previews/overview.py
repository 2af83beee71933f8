"""A track's waveform and spectrogram, at a size that doesn't grow with its length."""

from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len, rfft

from unmingle.base.recording import Samples
from unmingle.output.previews.stereo_pair import StereoPair

COLUMNS = 2000
TOP_HZ = 8000
RANGE_DB = 70

_WINDOW_SECONDS = 0.032
_HOP_SECONDS = 0.008
_MOST_FRAMES_A_COLUMN = 6
"""In a long recording, a column is the mean of so many frames spread over its time."""

_SHADES = [(8, 10, 24), (44, 28, 100), (140, 42, 122), (230, 96, 72), (255, 240, 170)]
"""From silence to the loudest, ever lighter."""


def tilt(rows: int) -> NDArray[np.float32]:
    """3 dB an octave, or the upper half of speech would be too dark to see."""
    return np.sqrt(np.arange(1, rows + 1, dtype=np.float32) / rows)


def shades(magnitudes: NDArray[np.float32], loudest: float) -> NDArray[np.float32]:
    """From 0 to 1, by decibels."""
    shares = np.clip(magnitudes / loudest, 10 ** (-RANGE_DB / 20), 1)
    return np.asarray(1 + 20 / RANGE_DB * np.log10(shares)).clip(0)


class Overview:
    """Peaks and magnitudes, gathered a stretch at a time."""

    def __init__(self, track: StereoPair) -> None:
        self._track = track
        rate, length = track.recording.rate, track.recording.length
        self.peaks = np.zeros(min(COLUMNS, length), np.float32)
        self._edges = np.arange(len(self.peaks) + 1) * length // len(self.peaks)

        size = 2 * next_fast_len(round(_WINDOW_SECONDS * rate / 2), real=True)
        self._window = (np.hanning(size) / size).astype(np.float32)
        rows = min(round(TOP_HZ * size / rate), size // 2)
        self.top_hz = rows * rate / size
        hops = max(1, int(length / rate / _HOP_SECONDS))
        columns = min(hops, COLUMNS)
        self._frames_a_column = min(hops // columns, _MOST_FRAMES_A_COLUMN)
        frames = columns * self._frames_a_column
        self._centres = (2 * np.arange(frames) + 1) * length // (2 * frames)
        self._tilt = tilt(rows) / self._frames_a_column
        self.magnitudes = np.zeros((columns, rows), np.float32)

    def add(self, start: int, stop: int, frame: int) -> NDArray[np.float32]:
        """Returns the highest sample in each `frame` of this stretch."""
        half = len(self._window) // 2
        padded = self._track.read(start - half, stop + half)
        sizes = np.abs(padded[:, half:-half]).max(axis=0)
        self._add_peaks(sizes, start)

        frames = np.arange(*np.searchsorted(self._centres, [start, stop]))
        windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * half, axis=1)
        spectra = rfft(windows[:, self._centres[frames] - start] * self._window)
        heard = np.abs(spectra[:, :, 1 : 1 + len(self._tilt)]).sum(axis=0) * self._tilt
        for offset in range(self._frames_a_column):  # No column comes twice in one of these.
            each = slice(offset, None, self._frames_a_column)
            self.magnitudes[frames[each] // self._frames_a_column] += heard[each]
        return np.maximum.reduceat(sizes, np.arange(0, len(sizes), frame))

    def _add_peaks(self, sizes: Samples, start: int) -> None:
        ends = [start, start + len(sizes) - 1]
        first, last = np.searchsorted(self._edges, ends, side="right") - 1
        cuts = np.maximum(self._edges[first : last + 1] - start, 0)
        peaks = self.peaks[first : last + 1]
        np.maximum(peaks, np.maximum.reduceat(sizes, cuts), out=peaks)

    def picture(self, loudest: float) -> bytes:
        """A PNG with time across and low frequencies at the bottom, shaded by decibels."""
        # The eye tells no more than 64 shades apart here, and fewer compress better.
        steps = np.rint(63 * shades(self.magnitudes, loudest)).astype(np.uint8)
        palette = np.full((256, 4), 255, np.uint8)  # Alpha, red, green, blue.
        for column, stops in enumerate(np.transpose(_SHADES), 1):
            palette[:, column] = np.interp(range(256), np.linspace(0, 63, len(stops)), stops)
        paletted: Any = steps.T[::-1].copy(), palette  # PyAV takes this, but its stubs don't.
        frame = av.VideoFrame.from_ndarray(paletted, format="pal8")

        png = av.CodecContext.create("png", "w")
        png.width, png.height, png.pix_fmt = frame.width, frame.height, "pal8"
        png.thread_count = 1
        png.options = {"compression_level": "1", "pred": "none"}
        return b"".join(map(bytes, [*png.encode(frame), *png.encode(None)]))
