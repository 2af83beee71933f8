"""A recording as the methods see it: samples that can be read a stretch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]

BLOCK = 2**16
"""Samples of each channel that are handled at once."""


class Recording(Protocol):
    """Hours of audio, perhaps, so never read whole."""

    @property
    def rate(self) -> int: ...

    @property
    def channels(self) -> int: ...

    @property
    def length(self) -> int:
        """Samples in each channel."""

    def read(self, start: int, stop: int) -> Samples:
        """Samples `start` to `stop`, as (samples, channels). 0 <= start <= stop <= length."""


@dataclass(frozen=True)
class ArrayRecording:
    """A recording that is already in memory, as (samples, channels)."""

    samples: Samples
    rate: int

    @property
    def channels(self) -> int:
        return int(self.samples.shape[1])

    @property
    def length(self) -> int:
        return len(self.samples)

    def read(self, start: int, stop: int) -> Samples:
        return self.samples[start:stop]


def read_padded(recording: Recording, start: int, stop: int) -> Samples:
    """A copy of any stretch, silent beyond the recording's ends. Its channels are contiguous."""
    rows = np.zeros((recording.channels, stop - start), np.float32)
    first, last = max(start, 0), min(stop, recording.length)
    for at in range(first, last, BLOCK):  # A block is transposed within the cache.
        block = recording.read(at, min(at + BLOCK, last))
        rows[:, at - start : at - start + len(block)] = block.T
    return rows.T


def blocks(recording: Recording) -> Iterator[tuple[Samples, float]]:
    """Each block of a recording in turn, with the fraction read so far."""
    for start in range(0, recording.length, BLOCK):
        stop = min(start + BLOCK, recording.length)
        yield recording.read(start, stop), stop / recording.length
