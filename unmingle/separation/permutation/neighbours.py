"""Weighted means over the other bins, in time that doesn't depend on how far the weights reach."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Frequencies, Permutations, Powers
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import broadcast, fill, in_lanes, real_array, real_scratch

_SPAN = 64
"""So many lanes of frames are taken at once, so that their running sums stay in the cache."""


def decays(frequencies: Frequencies, reaches_hz: Sequence[float]) -> NDArray[np.float64]:
    """What is left, from one bin to the next, of exponential kernels with these reaches."""
    return np.asarray(np.exp(-frequencies[1] / np.array(reaches_hz)))


def neighbour_means(
    values: Powers,
    permutations: Permutations,
    decays: NDArray[np.float64],
    trusted: slice = slice(None),
    floor: float = 0.0,
) -> Powers:
    """For each bin and slot, `floor` plus the values of the other `trusted` bins, weighted by the
    mean of these unit-area kernels."""
    out = np.empty_like(values)
    start, stop, _ = trusted.indices(len(values))
    _both_ways(values, permutations, decays, start, stop, floor, out)
    return out


@kernel
def _both_ways(
    values: Powers,
    permutations: Permutations,
    decays: NDArray[np.float64],
    start: int,
    stop: int,
    floor: float,
    out: Powers,
) -> None:
    """An exponential kernel is a running sum that decays: one pass up the bins, and one down."""
    value, mean = in_lanes(values), in_lanes(out)
    F, N, T = value.shape
    J = len(decays)
    running = real_array((N, min(T, _SPAN), J))
    decay, gain = real_scratch((J,)), real_scratch((J,))
    for j in range(J):
        decay[j], gain[j] = broadcast(decays[j]), broadcast((1 - decays[j]) / (2 * J))
    for first in range(0, T, _SPAN):
        for upward in (True, False):
            fill(running, 0.0)
            for step in range(F):
                f = step if upward else F - 1 - step
                trust = np.float32(start <= f < stop)
                for n in range(N):
                    source = permutations[f, n]
                    for t in range(min(_SPAN, T - first)):
                        summed = broadcast(floor) if upward else mean[f, n, first + t]
                        here = value[f, source, first + t] * trust + TINY  # Denormals are slow.
                        for j in range(J):
                            summed += gain[j] * running[n, t, j]
                            running[n, t, j] = decay[j] * running[n, t, j] + here
                        mean[f, n, first + t] = summed
