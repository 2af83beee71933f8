"""Takes level and DC offset out of a recording before a method sees it, and puts them back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.progress import Progress
from unmingle.base.recording import Recording, Samples

_CHUNK = 2**16
_REDUNDANT = 1e-6
"""A principal component with less than this share of the first one's power is no signal, only the
rounding noise of a dead or copied channel."""
_SILENCE = 65
"""So many zeros in a row, in every channel, are digital silence."""


@dataclass(frozen=True)
class Conditioned:
    """A recording at about unit level, with no offset, and silent before and after its ends."""

    recording: Recording
    offsets: NDArray[np.float32]
    level: np.float32
    """A power of two, so that dividing by it loses nothing."""
    rank: int
    """How many different signals the channels carry."""
    live: NDArray[np.int64]
    """The channels that aren't dead."""
    seconds: float
    """Without digital silence."""

    @classmethod
    def measure(cls, recording: Recording, progress: Progress) -> Self:
        sums = np.zeros(recording.channels)
        products = np.zeros((recording.channels, recording.channels))
        count = 0
        for start in range(0, recording.length, _CHUNK):
            stop = min(start + _CHUNK, recording.length)
            rows = recording.read(start, stop).T.astype(np.float64, order="C")
            sums += rows.sum(axis=1)
            products += np.einsum("it,jt->ij", rows, rows)
            count += int(np.count_nonzero(rows.any(axis=0)))
            progress("surveying", stop / recording.length)
        offsets = sums / max(count, 1)
        covariance = products / max(count, 1) - np.outer(offsets, offsets)
        powers = np.linalg.eigvalsh(covariance)
        live = np.flatnonzero(covariance.diagonal() >= _REDUNDANT * covariance.diagonal().max())
        level = np.ldexp(np.float32(1), np.clip(np.frexp(powers[-1])[1] // 2, -120, 120))
        rank = max(1, int(np.count_nonzero(powers > _REDUNDANT * powers[-1])))
        return cls(recording, offsets.astype(np.float32), level, rank, live, count / recording.rate)

    def read(self, start: int, stop: int) -> Samples:
        """Any stretch, as (samples, channels). Digital silence has no offset to take out."""
        rows = self._rows(start, stop)
        rows -= self.offsets[:, None] * rows.any(axis=0)
        return (rows / self.level).T

    def restore(self, images: Samples, start: int) -> None:
        """Return (sources, samples, channels) images to the recording's level, in place.

        The offset is shared equally. Where the recording is digitally silent, so is every image:
        a window that reaches into the silence would leave sounds there that only cancel in the sum.
        """
        margin = _SILENCE
        sounding = np.logical_or.reduce(
            self._rows(start - margin, start + images.shape[1] + margin)
        )
        rows = images.transpose(0, 2, 1)
        rows *= self.level
        rows += self.offsets[:, None] / len(images) * sounding[margin:-margin]
        if np.count_nonzero(~sounding[margin:-margin]) >= _SILENCE:
            near_sound = ndimage.maximum_filter1d(sounding, _SILENCE)
            rows *= ndimage.minimum_filter1d(near_sound, _SILENCE)[margin:-margin]

    def _rows(self, start: int, stop: int) -> Samples:
        """(channels, samples), with zeros beyond the recording's ends."""
        rows = np.zeros((self.recording.channels, stop - start), np.float32)
        first, last = max(start, 0), min(stop, self.recording.length)
        if first < last:
            rows[:, first - start : last - start] = self.recording.read(first, last).T
        return rows
