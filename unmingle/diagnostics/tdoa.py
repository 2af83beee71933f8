"""Each source's time differences of arrival (TDOAs), read from the phases of its mixing."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.dsp.gcc_phat import cross_correlation, peak, phase_transform
from unmingle.dsp.normalisation import with_signal
from unmingle.separation.mixing import Mixing

_OVERSAMPLING = 4
"""With so many lags to a sample, a parabola places a peak within a hundredth of a sample."""


def live_channels(mixing: Mixing) -> list[int]:
    """The channels that hear a source in most bins, counted from 0."""
    gains = np.median(np.abs(mixing.columns).max(axis=2), axis=0)
    live: list[int] = with_signal(np.square(gains)).tolist()
    return live


def delays_ms(mixing: Mixing) -> NDArray[np.float64]:
    """(sources, channels): how much later than at the first channel that hears it, or else NaN."""
    bins, channels, sources = mixing.columns.shape
    size = fft.next_fast_len(_OVERSAMPLING * 2 * bins, real=True)
    step_ms = 1000 / (size * (mixing.frequencies[1] - mixing.frequencies[0]))
    delays, live = np.full((sources, channels), np.nan), live_channels(mixing)
    for source, columns in enumerate(mixing.columns.transpose(2, 0, 1)):
        if heard := [channel for channel in live if columns[:, channel].any()]:
            if mixing.covariances is None:
                cross = columns[:, heard] * columns[:, heard[:1]].conj()
            else:
                cross = mixing.covariances[:, source, heard, heard[0]]
            lags, _ = peak(cross_correlation(phase_transform(cross.T), size, size // 2))
            delays[source, heard] = [0, *lags[1:] * step_ms]
    return delays
