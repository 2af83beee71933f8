"""One gain for all previews. It follows the speech, so that a clap makes nothing else faint."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.recording import Samples

PEAK = 0.89
"""No sample is higher. It leaves 1 dB for the codec's error."""

_BRIEF_SECONDS, _BRIEF_SHARE = 0.5, 0.01
"""The loudest moments, up to the longer of these, may be accidents."""
_HEADROOM = 2


def full_level(levels: NDArray[np.float32], seconds: float) -> float:
    """The highest of these evenly spaced levels, or less if only brief ones come near it."""
    brief = min(max(_BRIEF_SECONDS / seconds, _BRIEF_SHARE), 0.25)
    lasting = _HEADROOM * float(np.quantile(levels, 1 - brief))
    return min(lasting or np.inf, float(levels.max())) or 1.0


@dataclass(frozen=True)
class Loudness:
    level: float
    """A sample of this size comes out at `PEAK`. Around higher ones the gain dips."""
    frame: int
    ceilings: NDArray[np.float32]
    """For each frame, the size that comes out at `PEAK`."""

    @classmethod
    def of(cls, peaks: NDArray[np.float32], frame: int, rate: int) -> Self:
        """From the highest sample of all tracks in each frame."""
        level = full_level(peaks, len(peaks) * frame / rate)
        held = ndimage.maximum_filter1d(np.maximum(peaks, np.float32(level)), 7)
        return cls(level, frame, ndimage.uniform_filter1d(held, 5))

    def gains(self, start: int, stop: int) -> Samples:
        """For these samples, of which the first starts a frame."""
        frames = np.arange(start // self.frame, stop // self.frame + 2)
        edges = PEAK / self.ceilings.take(frames, mode="clip")[:, None]
        ramp = np.arange(self.frame, dtype=np.float32) / self.frame
        return np.asarray(edges[:-1] + np.diff(edges, axis=0) * ramp).ravel()[: stop - start]
