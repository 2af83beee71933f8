"""A recording as another clock would have sampled it."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from unmingle.base.recording import Recording, Samples, read_padded
from unmingle.base.views import View
from unmingle.dsp.clock import Clock
from unmingle.dsp.kernels.compiling import kernel

_TAPS = 64
_PHASES = 4096
_KAISER_BETA = 8
"""With these, a tone at up to 90% of the Nyquist frequency is interpolated within -65 dB."""

REACH = _TAPS // 2 + 1
"""Interpolation reads no further than this to either side."""


@dataclass(frozen=True)
class Resampled(View):
    """Sample `n` is the source at `clock.at(n)`, or silence where that is outside of it.

    A shift by whole samples copies them exactly. Anything else is band-limited interpolation.
    """

    clock: Clock
    length: int

    def read(self, start: int, stop: int) -> Samples:
        offset, drift = self.clock.offset, self.clock.drift
        if self.clock.whole:
            return read_padded(self.source, start + int(offset), stop + int(offset))
        positions = offset + (1 + drift) * np.arange(start, stop)
        first = math.floor(self.clock.at(start)) - REACH
        last = math.ceil(self.clock.at(stop)) + REACH
        rows = read_padded(self.source, first, last).T
        ticks = np.rint(positions * _PHASES).astype(np.int64) - first * _PHASES
        result = np.empty((self.channels, stop - start), np.float32)
        _interpolate(rows, ticks, _filters(), result)
        return result.T


@dataclass(frozen=True)
class Upsampled:
    """A recording at a higher rate."""

    source: Recording
    rate: int
    length: int

    @property
    def channels(self) -> int:
        return self.source.channels

    def read(self, start: int, stop: int) -> Samples:
        slower = Clock(drift=self.source.rate / self.rate - 1)
        return Resampled(self.source, slower, self.length).read(start, stop)


@cache
def _filters() -> NDArray[np.float32]:
    """(phases, taps) windowed sincs. Each passes a constant unchanged."""
    times = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES)[:, None] / _PHASES
    filters = np.sinc(times) * special.i0(_KAISER_BETA * np.sqrt(1 - (2 * times / _TAPS) ** 2))
    return np.asarray(filters / filters.sum(axis=1, keepdims=True), np.float32)


@kernel
def _interpolate(
    rows: Samples, ticks: NDArray[np.int64], filters: NDArray[np.float32], result: Samples
) -> None:
    """Fill `result` with `rows` at `ticks`, of which there are `_PHASES` to a sample."""
    for row in range(len(rows)):
        for n in range(len(ticks)):
            near = rows[row, ticks[n] // _PHASES - (_TAPS // 2 - 1) :]
            weights = filters[ticks[n] % _PHASES]
            total = np.float32(0)
            for tap in range(_TAPS):
                total += weights[tap] * near[tap]
            result[row, n] = total
