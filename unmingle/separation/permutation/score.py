"""One score for the permutations of all bins. `search` maximises it.

It adds up, over the sources' slots:

activity    the correlation between every two bins, weighted by how near they are
harmonics   the same between bins whose frequencies are as those of a voice's harmonics
delay       how well each bin's phases agree with the slot's delays
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Permutations, Powers
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import fill, in_lanes
from unmingle.dsp.kernels.rows import add_correlations, add_permuted
from unmingle.separation.permutation.activity import correlations, standardised
from unmingle.separation.permutation.delays import Delays
from unmingle.separation.permutation.neighbours import decays, neighbour_means
from unmingle.separation.stages import Cues

Scores = NDArray[np.float64]

_LOWEST_HARMONIC_BIN = 12
"""Below it, bins in harmonic ratios are neighbours anyway."""


@dataclass(frozen=True)
class ScoreConfig:
    reaches_hz: tuple[float, ...] = (8, 32, 128, 512)
    """Of the kernels that weigh two bins' correlation by how near they are."""
    harmonic_ratios: tuple[float, ...] = (1.5, 2, 3)
    harmonic_weight: float = 1 / 12
    delay_weight: float = 0.1


@dataclass(frozen=True)
class Score:
    activity: Powers
    decays: NDArray[np.float64]
    harmonic_bins: NDArray[np.int64]
    """(pairs, 2)"""
    harmonic_links: Scores
    """(pairs, sources, sources): weighted correlations, in the bins' own permutations."""
    delays: Delays
    delay_weight: float

    @classmethod
    def of(cls, cues: Cues, config: ScoreConfig) -> Self:
        activity = standardised(cues.shares)
        upper = np.arange(_LOWEST_HARMONIC_BIN, len(activity))
        lower = np.round(upper / np.array(config.harmonic_ratios)[:, None]).astype(np.int64)
        pairs = np.stack(np.broadcast_arrays(lower, upper), axis=2).reshape(-1, 2)
        links = config.harmonic_weight * correlations(activity, activity, pairs)
        delays = Delays.of(cues.covariances, cues.frequencies)
        reaches = decays(cues.frequencies, config.reaches_hz)
        return cls(activity, reaches, pairs, links, delays, config.delay_weight)

    def between_bins(self, permutations: Permutations) -> Scores:
        """(bins, slots, sources): what a source would get in a slot from the other bins."""
        scores = correlations(
            neighbour_means(self.activity, permutations, self.decays), self.activity
        )
        _add_harmonics(scores, self.harmonic_bins, self.harmonic_links, permutations)
        return scores

    def within_bins(self, permutations: Permutations) -> Scores:
        """(bins, slots, sources): what it would get for its delay."""
        return self.delay_weight * self.delays.scores(permutations)

    def total(self, permutations: Permutations) -> float:
        """The mean over bins and slots. Two bins share a link, so each gets half."""
        scores = self.between_bins(permutations) / 2 + self.within_bins(permutations)
        return float(np.take_along_axis(scores, permutations[..., None], axis=2).mean())

    def between_bands(self, permutations: Permutations, edges: NDArray[np.int64]) -> Scores:
        """`[i, j, n, k]`: what slot n of band i and slot k of band j get from each other."""
        bands, (_, sources, frames) = len(edges) - 1, self.activity.shape
        bottoms, tops = np.empty((2, bands, sources, frames), np.float32)
        links = _activity_links(self.activity, permutations, edges, self.decays, bottoms, tops)
        band_of = np.repeat(np.arange(bands), np.diff(edges))
        _add_harmonic_links(links, band_of, self.harmonic_bins, self.harmonic_links, permutations)
        return links + links.transpose(1, 0, 3, 2)


@kernel
def _add_harmonics(
    scores: Scores, pairs: NDArray[np.int64], links: Scores, permutations: Permutations
) -> None:
    N = permutations.shape[1]
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        for n in range(N):
            for k in range(N):
                scores[f, n, k] += links[pair, k, permutations[g, n]]
                scores[g, n, k] += links[pair, permutations[f, n], k]


@kernel
def _add_harmonic_links(
    out: Scores,
    band_of: NDArray[np.int64],
    pairs: NDArray[np.int64],
    links: Scores,
    permutations: Permutations,
) -> None:
    N = permutations.shape[1]
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        if band_of[f] != band_of[g]:
            for n in range(N):
                for k in range(N):
                    out[band_of[f], band_of[g], n, k] += links[
                        pair, permutations[f, n], permutations[g, k]
                    ]


@kernel
def _activity_links(
    activities: Powers,
    permutations: Permutations,
    edges: NDArray[np.int64],
    decays: NDArray[np.float64],
    bottoms: Powers,
    tops: Powers,
) -> Scores:
    """An exponential kernel factorises, so a band acts on those above it through one sum, which is
    weighted towards its top, and on those below through one weighted towards its bottom."""
    activity, bottom, top = in_lanes(activities), in_lanes(bottoms), in_lanes(tops)
    K, J, N = len(edges) - 1, len(decays), permutations.shape[1]
    links = np.zeros((K, K, N, N))
    for decay in decays:
        fill(top, 0.0)
        fill(bottom, 0.0)
        for i in range(K):
            for f in range(edges[i], edges[i + 1]):
                up = decay ** (edges[i + 1] - 1 - f) + 1e-12  # Denormals are slow.
                down = decay ** (f - edges[i]) + 1e-12
                add_permuted(top, i, up, activity, f, permutations)
                add_permuted(bottom, i, down, activity, f, permutations)
        for i in range(K):
            for k in range(i + 1, K):
                left = decay ** (edges[k] - edges[i + 1])
                if left < 1e-3:
                    break
                gain = left * (1 - decay) / (2 * J)
                add_correlations(links[i, k], gain, top, i, bottom, k)
    return links
