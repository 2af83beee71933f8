"""A recording as the methods see it: samples that can be read a stretch at a time."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]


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
