"""The short-time Fourier transform, in a form that can be taken and undone a block at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from unmingle.base.recording import BLOCK, Samples
from unmingle.dsp.arrays import Frequencies, Spectra
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.normalisation import Normalised

_FRAMES_AT_ONCE = 16


@dataclass(frozen=True)
class Stft:
    """A Hann-windowed STFT whose frame t ends at sample `(t + 1) * hop`.

    So the first frames reach back before the recording, and every sample lies under as many windows
    as any other. Each block of frames then turns back into samples by itself, and the blocks add up
    to the recording.
    """

    rate: int
    window: int
    hop: int

    @property
    def frequencies(self) -> Frequencies:
        return np.linspace(0, self.rate / 2, self.window // 2 + 1)

    def frames(self, samples: int) -> int:
        """How many frames touch a recording of that length."""
        return (samples + self.window - 1) // self.hop

    def times(self, frames: NDArray[np.intp]) -> NDArray[np.float64]:
        """The middle of each of these frames, in seconds."""
        return np.asarray(((frames + 1) * self.hop - self.window / 2) / self.rate)

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """The start and stop of the samples under frames `first` to `stop`."""
        return (first + 1) * self.hop - self.window, stop * self.hop

    def of(self, samples: Samples) -> Spectra:
        """The spectra of a whole (samples, channels) signal."""
        start, stop = self.span(0, self.frames(len(samples)))
        return self.analyse(np.pad(samples, [(-start, stop - len(samples)), (0, 0)]))

    def signal(self, spectra: Spectra, samples: int) -> Samples:
        """Undoes `of`, for a signal of that length."""
        return self.synthesise(spectra)[self.window - self.hop :][:samples]

    def analyse(self, samples: Samples, bins: int | None = None) -> Spectra:
        """The spectra of the (samples, channels) in a `span`, or only their lowest bins."""
        frames = self._framed(samples)
        spectra = self._empty(bins, *frames.shape[:2])

        def transform(block: slice) -> None:
            self._transform(frames[:, block], spectra[..., block])

        in_blocks(transform, frames.shape[1], _FRAMES_AT_ONCE)
        return spectra

    def read(self, audio: Normalised, frames: ArrayLike, bins: int | None = None) -> Spectra:
        """The same for any frames of a recording, by their numbers. Few samples are held."""
        numbers = np.asarray(frames)
        spectra = self._empty(bins, audio.recording.channels, len(numbers))

        def read(block: slice) -> None:
            cuts = np.flatnonzero(np.diff(numbers[block]) != 1) + 1
            runs, outs = np.split(numbers[block], cuts), np.split(spectra[..., block], cuts, axis=2)
            for run, out in zip(runs, outs, strict=True):
                self._transform(self._framed(audio.read(*self.span(run[0], run[-1] + 1))), out)

        groups = max(BLOCK // self.hop // _FRAMES_AT_ONCE, 1)
        in_blocks(read, len(numbers), groups * _FRAMES_AT_ONCE)
        return spectra

    def synthesise(self, spectra: Spectra) -> Samples:
        """What these frames add to the (samples, channels) in their `span`."""
        _, channels, frames = spectra.shape
        rows = np.zeros((channels, (frames - 1) * self.hop + self.window), np.float32)

        in_blocks(lambda m: self.add_to(rows[m.start], spectra[:, m.start]), channels, 1)
        return rows.T

    def add_to(self, row: Samples, frames: NDArray[np.complex64]) -> None:
        """Add one signal's (bins, frames) to the samples from the start of their `span` on."""
        for first in range(0, frames.shape[1], _FRAMES_AT_ONCE):
            pieces = fft.irfft(frames[:, first : first + _FRAMES_AT_ONCE].T, self.window)
            _overlap_add(
                np.ascontiguousarray(pieces), self._synthesis, self.hop, row[first * self.hop :]
            )

    def _empty(self, bins: int | None, channels: int, frames: int) -> Spectra:
        return np.empty((bins or self.window // 2 + 1, channels, frames), np.complex64)

    def _framed(self, samples: Samples) -> Samples:
        """(channels, frames, samples)"""
        rows = np.ascontiguousarray(samples.T, np.float32)
        return sliding_window_view(rows, self.window, axis=1)[:, :: self.hop]

    def _transform(self, frames: Samples, out: Spectra) -> None:
        for channel, each in enumerate(frames):
            out[:, channel] = fft.rfft(each * self._analysis)[:, : len(out)].T

    @cached_property
    def _analysis(self) -> NDArray[np.float32]:
        return np.hanning(self.window + 1)[:-1].astype(np.float32)

    @cached_property
    def _synthesis(self) -> NDArray[np.float32]:
        """The least-squares dual of the analysis window."""
        phase = np.arange(self.window) % self.hop
        overlap = np.bincount(phase, np.square(self._analysis, dtype=np.float64))
        return (self._analysis / overlap[phase]).astype(np.float32)


@kernel
def _overlap_add(pieces: Samples, window: Samples, hop: int, out: Samples) -> None:
    for t in range(len(pieces)):
        target = out[t * hop :]
        for k in range(len(window)):
            target[k] += pieces[t, k] * window[k]
