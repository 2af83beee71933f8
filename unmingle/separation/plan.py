"""How a recording is cut into frames, excerpts and blocks, and the size of the arrays in them."""

from dataclasses import dataclass
from functools import cached_property

from scipy.fft import next_fast_len

_FIT_SECONDS, _FIT_POINTS = 60, 2**24
_BLOCK_SECONDS, _BLOCK_POINTS = 32, 2**25
"""Fewer seconds are taken at once where they would make an array of more points."""
_LANES = 16
"""Frames come in whole SIMD lanes. The kernels' own constant would load numba."""


@dataclass(frozen=True)
class Plan:
    """Known from the headers and the options. Lengths are in samples."""

    rate: int
    channels: int
    length: int
    sources: int
    window_ms: float
    hop_ms: float
    threads: int = 1

    @cached_property
    def window(self) -> int:
        """Rounded to a length that transforms quickly."""
        return 4 * next_fast_len(round(self.window_ms * self.rate / 4000), real=True)

    @property
    def hop(self) -> int:
        return max(1, round(self.window * self.hop_ms / self.window_ms))

    @property
    def bins(self) -> int:
        return self.window // 2 + 1

    @property
    def frames(self) -> int:
        """The most that the recording has, with those that fill the last lanes."""
        return (self.length + self.window) // self.hop + _LANES

    @property
    def fit_frames(self) -> int:
        """The most that a method learns from."""
        return self._frames_within(
            _FIT_SECONDS, _FIT_POINTS / max(self.channels, self.sources), 256
        )

    @property
    def block_frames(self) -> int:
        """The most that are separated at once."""
        return self._frames_within(_BLOCK_SECONDS, _BLOCK_POINTS / self.channels / self.sources, 32)

    def _frames_within(self, seconds: float, points: float, fewest: int) -> int:
        wanted = min(seconds * self.rate / self.hop, points / (self.window / 2))
        return min(self.frames, max(fewest, int(wanted) // _LANES * _LANES))

    @property
    def spectrum_bytes(self) -> int:
        """Of one frame of one signal."""
        return 8 * self.bins

    @property
    def posterior_bytes(self) -> int:
        """Of one frame of one source."""
        return 4 * (self.bins + 64)

    @property
    def scm_bytes(self) -> int:
        """Of one source, at the microphones."""
        return 16 * self.bins * self.channels**2

    def fit_bytes(self, classes: int, components: int) -> float:
        """The excerpts, their whitened components, and each class's SCMs and posteriors."""
        spectra = self.fit_frames * self.spectrum_bytes * (self.channels + 1.5 * components)
        posteriors = 4.5 * (self.fit_frames + 128) * self.posterior_bytes
        return spectra + classes * (self.scm_bytes + posteriors)

    def block_bytes(self, tracks: int, components: int, copies: float = 0) -> float:
        """A block, its components and its images, of which there may be so many more `copies`."""
        signals = self.channels * (1 + tracks + max(copies, tracks)) + components
        samples = 2 * tracks * 4 * self.hop * self.channels
        frame = signals * self.spectrum_bytes + tracks * self.posterior_bytes + samples
        return self.block_frames * frame
