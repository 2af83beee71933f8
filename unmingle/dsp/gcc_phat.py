"""Time differences of arrival (TDOAs) by GCC-PHAT (Knapp and Carter, 1976).

The phase transform gives every bin of a cross-spectrum one vote, and the delay is where the
cross-correlation of those phases peaks.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.dsp.arrays import TINY

MAX_TDOA_SECONDS = 0.006
"""The longest that is looked for between the microphones of one recorder: sound goes 2 m in it."""

Reals = NDArray[np.floating[Any]]


def phase_transform(values: NDArray[np.complexfloating[Any, Any]]) -> NDArray[np.complex64]:
    """The same at unit magnitude, at any level. Zero stays zero."""
    return np.asarray(np.sign(values), np.complex64)


def cross_correlation(spectra: NDArray[np.complex64], size: int, reach: int) -> Reals:
    """Along the last axis, at the lags from `-reach` to `reach`, of which `size` make a window."""
    return np.take(fft.irfft(spectra, size), np.arange(-reach, reach + 1), axis=-1, mode="wrap")


def peak(correlations: Reals) -> tuple[Reals, Reals]:
    """The lag and the height of each one's peak. A parabola places it between the lags.

    Either sign counts, since a microphone's polarity may be inverted.
    """
    heights = np.abs(correlations)
    best = heights[..., 1:-1].argmax(axis=-1) + 1
    around = np.take_along_axis(heights, best[..., None] + np.arange(-1, 2), axis=-1)
    before, top, after = np.moveaxis(around, -1, 0)
    vertex = np.clip((after - before) / (2 * (2 * top - before - after).clip(TINY)), -1, 1)
    return best - heights.shape[-1] // 2 + vertex, top
