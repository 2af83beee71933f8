"""How much later each source reaches each microphone, read from the phases of its mixing."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.dsp.arrays import TINY
from unmingle.separation.mixing import Mixing

DEAD_DB = -60.0
"""A channel is dead if, in most bins, every source is this much weaker there than in all."""
_OVERSAMPLING = 4
"""With so many lags to a sample, a parabola places a peak within a hundredth of a sample."""


def live_channels(mixing: Mixing) -> list[int]:
    """The channels that hear a source, counted from 0."""
    gains = np.median(np.abs(mixing.columns).max(axis=2), axis=0)
    live: list[int] = np.flatnonzero(gains >= gains.max() * 10 ** (DEAD_DB / 20)).tolist()
    return live


def delays_ms(mixing: Mixing) -> NDArray[np.float64]:
    """(sources, channels): how much later than at the first live channel. NaN for a dead one.

    Each is the peak of a cross-correlation in which every bin has one vote (GCC-PHAT).
    """
    bins, channels, sources = mixing.columns.shape
    first, *others = live_channels(mixing)
    lags = fft.next_fast_len(_OVERSAMPLING * 2 * bins, real=True)
    period_ms = 1000 / (mixing.frequencies[1] - mixing.frequencies[0])
    delays = np.full((sources, channels), np.nan)
    delays[:, first] = 0
    for channel in others:
        correlations = fft.irfft(_phase_differences(mixing, channel, first), lags)
        turns = _peaks(np.abs(correlations)) / lags  # A microphone's polarity may be inverted.
        delays[:, channel] = ((turns + 0.5) % 1 - 0.5) * period_ms
    return delays


def _phase_differences(mixing: Mixing, channel: int, first: int) -> NDArray[np.complex64]:
    """(sources, bins), at unit magnitude."""
    if mixing.covariances is None:
        products = mixing.columns[:, channel] * mixing.columns[:, first].conj()
    else:
        products = mixing.covariances[..., channel, first]
    return np.asarray(products.T / (np.abs(products.T) + TINY), np.complex64)


def _peaks(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    """Where, between its points, each circular row is highest."""
    tops = rows.argmax(axis=1)
    around = (tops[:, None] + np.arange(-1, 2)) % rows.shape[1]
    before, top, after = np.take_along_axis(rows, around, axis=1).T
    return np.asarray(tops + (after - before) / (2 * (2 * top - before - after) + TINY))
