"""Takes level and DC offset out of a recording before a method sees it, and puts them back."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.base.recording import Recording, Samples, blocks, read_padded

_NEGLIGIBLE = 1e-6
"""A channel or a principal component with less than this share of the strongest one's power is no
signal. Rounding a scaled copy to 16 bits leaves less, and microphones 1 cm apart give more."""
_SILENCE = 65
"""So many zeros in a row, in every channel, are digital silence."""


class Band(NamedTuple):
    """In Hz."""

    low: float = 0
    top: float = math.inf


def with_signal(powers: NDArray[np.float64]) -> NDArray[np.int64]:
    """The channels that aren't dead, or the components that aren't copies, by their powers."""
    return np.flatnonzero(powers >= _NEGLIGIBLE * powers.max())


@dataclass(frozen=True)
class Normalised:
    """A recording at about unit level, with no offset, and silent before and after its ends."""

    recording: Recording
    offsets: NDArray[np.float32]
    level: np.float32
    """A power of two, so that dividing by it loses nothing."""
    eigenvalues: NDArray[np.float64]
    """Of the covariance between the channels, ascending."""
    live: NDArray[np.int64]
    """The channels that aren't dead."""
    seconds: float
    """Without digital silence."""
    band: Band = field(default_factory=Band)
    """In which two microphones hear. Outside of it, no direction shows."""

    @classmethod
    def measure(cls, recording: Recording, progress: Progress = unreported) -> Self:
        means, covariance, count = _moments(recording, progress)
        powers = np.asarray(np.linalg.eigvalsh(covariance), np.float64)
        level = np.ldexp(np.float32(1), np.clip(np.frexp(powers[-1])[1] // 2, -120, 120))
        live, seconds = with_signal(covariance.diagonal()), count / recording.rate
        return cls(recording, means.astype(np.float32), level, powers, live, seconds)

    @property
    def rank(self) -> int:
        """How many different signals the channels carry."""
        return len(with_signal(self.eigenvalues)) if self.eigenvalues[-1] > 0 else 1

    def read(self, start: int, stop: int) -> Samples:
        """Any stretch, as (samples, channels). Digital silence has no offset to take out."""
        rows = read_padded(self.recording, start, stop).T
        silent = np.flatnonzero(rows[0] == 0)
        silent = silent[~rows[1:, silent].any(axis=0)]
        rows -= self.offsets[:, None]
        rows[:, silent] = 0
        rows /= self.level
        return rows.T

    def restore(self, images: Samples, start: int, offset_to: slice = slice(None)) -> None:
        """Return (sources, samples, channels) images to the recording's level, in place.

        The offset is shared equally by the images `offset_to`. Where the recording is digitally
        silent, so is every image: a window that reaches into the silence would leave sounds there
        that only cancel in the sum.
        """
        margin = _SILENCE
        around = read_padded(self.recording, start - margin, start + images.shape[1] + margin)
        sounding = np.logical_or.reduce(around.T)
        rows = images.transpose(0, 2, 1)
        rows *= self.level
        rows[offset_to] += self.offsets[:, None] / len(rows[offset_to]) * sounding[margin:-margin]
        if np.count_nonzero(~sounding[margin:-margin]) >= _SILENCE:
            near_sound = ndimage.maximum_filter1d(sounding, _SILENCE)
            rows *= ndimage.minimum_filter1d(near_sound, _SILENCE)[margin:-margin]


def _moments(
    recording: Recording, progress: Progress
) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
    """The channels' means and covariance, and the number of samples that they are taken over.

    Digital silence is left out, as its edges would pass for a signal. Measured from the first
    sample, a constant has a variance of exactly zero.
    """
    origin, sums = np.zeros((2, recording.channels))
    products, count = np.zeros((recording.channels, recording.channels)), 0
    for block, fraction in blocks(recording):
        rows = block.T.astype(np.float64, order="C")
        if not (sounding := rows.any(axis=0)).all():
            rows = rows.compress(sounding, axis=1)
        if rows.size and not count:
            origin = rows[:, 0].copy()
        rows -= origin[:, None]
        sums += rows.sum(axis=1)
        products += np.einsum("it,jt->ij", rows, rows)
        count += rows.shape[1]
        progress(Stage.MEASURING, fraction)
    means = sums / max(count, 1)
    return origin + means, products / max(count, 1) - np.outer(means, means), count
