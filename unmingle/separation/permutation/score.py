"""One score for the orders of all bins. `search` maximises it.

It adds up, over the sources' places:

activity    the correlation between every two bins, weighted by how near they are
harmonics   the same between bins whose frequencies are as those of a voice's harmonics
delay       how well each bin's phases agree with the place's delays
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Orders, Powers
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import fill, in_lanes
from unmingle.dsp.kernels.rows import add_correlations, add_in_order
from unmingle.separation.permutation.activity import correlations, standardised
from unmingle.separation.permutation.delays import Delays
from unmingle.separation.permutation.neighbours import decays, neighbour_means
from unmingle.separation.stages import Cues

Scores = NDArray[np.float64]

_REACHES_HZ = (8, 32, 128, 512)
_HARMONIC_RATIOS = (1.5, 2, 3)
_LOWEST_HARMONIC_BIN = 12
"""Below it, bins in those ratios are neighbours anyway."""
_HARMONIC_WEIGHT = 1 / 12
_DELAY_WEIGHT = 0.1


@dataclass(frozen=True)
class Score:
    activity: Powers
    decays: NDArray[np.float64]
    harmonic_bins: NDArray[np.int64]
    """(pairs, 2)"""
    harmonic_links: Scores
    """(pairs, sources, sources): weighted correlations, in the bins' own orders."""
    delays: Delays

    @classmethod
    def of(cls, cues: Cues) -> Self:
        activity = standardised(cues.shares)
        upper = np.arange(_LOWEST_HARMONIC_BIN, len(activity))
        lower = np.round(upper / np.array(_HARMONIC_RATIOS)[:, None]).astype(np.int64)
        pairs = np.stack(np.broadcast_arrays(lower, upper), axis=2).reshape(-1, 2)
        links = _HARMONIC_WEIGHT * correlations(activity, activity, pairs)
        delays = Delays.of(cues.covariances, cues.frequencies)
        return cls(activity, decays(cues.frequencies, _REACHES_HZ), pairs, links, delays)

    def between_bins(self, orders: Orders) -> Scores:
        """(bins, places, sources): what a source would get in a place from the other bins."""
        scores = correlations(neighbour_means(self.activity, orders, self.decays), self.activity)
        _add_harmonics(scores, self.harmonic_bins, self.harmonic_links, orders)
        return scores

    def within_bins(self, orders: Orders) -> Scores:
        """(bins, places, sources): what it would get for its delay."""
        return _DELAY_WEIGHT * self.delays.scores(orders)

    def total(self, orders: Orders) -> float:
        """The mean over bins and places. Two bins share a link, so each gets half."""
        scores = self.between_bins(orders) / 2 + self.within_bins(orders)
        return float(np.take_along_axis(scores, orders[..., None], axis=2).mean())

    def between_bands(self, orders: Orders, edges: NDArray[np.int64]) -> Scores:
        """`[i, j, n, k]`: what place n of band i and place k of band j get from each other."""
        bands, (_, sources, frames) = len(edges) - 1, self.activity.shape
        bottoms, tops = np.empty((2, bands, sources, frames), np.float32)
        links = _activity_links(self.activity, orders, edges, self.decays, bottoms, tops)
        band_of = np.repeat(np.arange(bands), np.diff(edges))
        _add_harmonic_links(links, band_of, self.harmonic_bins, self.harmonic_links, orders)
        return links + links.transpose(1, 0, 3, 2)


@kernel
def _add_harmonics(scores: Scores, pairs: NDArray[np.int64], links: Scores, orders: Orders) -> None:
    N = orders.shape[1]
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        for n in range(N):
            for k in range(N):
                scores[f, n, k] += links[pair, k, orders[g, n]]
                scores[g, n, k] += links[pair, orders[f, n], k]


@kernel
def _add_harmonic_links(
    out: Scores, band_of: NDArray[np.int64], pairs: NDArray[np.int64], links: Scores, orders: Orders
) -> None:
    N = orders.shape[1]
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        if band_of[f] != band_of[g]:
            for n in range(N):
                for k in range(N):
                    out[band_of[f], band_of[g], n, k] += links[pair, orders[f, n], orders[g, k]]


@kernel
def _activity_links(
    activities: Powers,
    orders: Orders,
    edges: NDArray[np.int64],
    decays: NDArray[np.float64],
    bottoms: Powers,
    tops: Powers,
) -> Scores:
    """An exponential kernel factorises, so a band acts on those above it through one sum, which is
    weighted towards its top, and on those below through one weighted towards its bottom."""
    activity, bottom, top = in_lanes(activities), in_lanes(bottoms), in_lanes(tops)
    K, J, N = len(edges) - 1, len(decays), orders.shape[1]
    links = np.zeros((K, K, N, N))
    for decay in decays:
        fill(top, 0.0)
        fill(bottom, 0.0)
        for i in range(K):
            for f in range(edges[i], edges[i + 1]):
                up = decay ** (edges[i + 1] - 1 - f) + 1e-12  # Denormals are slow.
                down = decay ** (f - edges[i]) + 1e-12
                add_in_order(top, i, up, activity, f, orders)
                add_in_order(bottom, i, down, activity, f, orders)
        for i in range(K):
            for k in range(i + 1, K):
                left = decay ** (edges[k] - edges[i + 1])
                if left < 1e-3:
                    break
                gain = left * (1 - decay) / (2 * J)
                add_correlations(links[i, k], gain, top, i, bottom, k)
    return links
