"""The default aligner: a search for the orders with the highest `Score`."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, unreported
from unmingle.dsp.arrays import Frequencies, Orders, Powers
from unmingle.dsp.kernels.threads import block_size, in_blocks
from unmingle.separation.permutation.activity import around_centroids, correlations, normalise
from unmingle.separation.permutation.applying import best_orders, reordered, unchanged
from unmingle.separation.permutation.neighbours import decays, neighbour_means
from unmingle.separation.permutation.runs import best_runs
from unmingle.separation.permutation.score import Score, Scores
from unmingle.separation.stages import Cues

_GROWTH = 0.25
"""How much of its width a band gains on each side at a step."""
_GROWING_REACH_HZ = 500
_GROWING_DELAY_WEIGHT = 0.3
"""More than in the score, since a new bin has neighbours on one side only."""
_ROUNDS = 2
_BANDS = 64
_RUN_MOVES = 60


@dataclass(frozen=True)
class Search:
    """Grows an order outward from a band, climbs from there, and keeps the best of a few starts."""

    starts_hz: tuple[tuple[float, float], ...] = ((500, 1500), (1500, 3000))

    def __call__(
        self, cues: Cues, *, rng: np.random.Generator, progress: Progress = unreported
    ) -> Orders:
        bins, sources, _ = cues.shares.shape
        if sources == 1:
            return unchanged(bins, sources)
        score, streams = Score.of(cues), rng.spawn(len(self.starts_hz))

        def search(start: slice) -> tuple[float, Orders]:
            band, stream = self.starts_hz[start.start], streams[start.start]
            orders = climb(score, grow(score, cues.frequencies, band, stream), stream)
            return score.total(orders), orders

        # Always the same few threads, since the allocator keeps what each of them has freed.
        threads = min(thread_count(), len(streams))
        found = in_blocks(
            search, len(streams), 1, progress=progress, stage="aligning", threads=threads
        )
        return max(found, key=lambda each: each[0])[1]


def grow(
    score: Score, frequencies: Frequencies, band_hz: tuple[float, float], rng: np.random.Generator
) -> Orders:
    """Cluster one band, then place ever more bins by those that have their places."""
    bins, sources, _ = score.activity.shape
    low, high = np.searchsorted(frequencies, band_hz).tolist()
    low = min(low, high // 2)
    orders, wide = unchanged(bins, sources), decays(frequencies, [_GROWING_REACH_HZ])
    firsts = rng.integers(high - low, size=3)
    clusterings = (around_centroids(score.activity[low:high], first, 30) for first in firsts)
    orders[low:high] = max(clusterings, key=lambda each: each[1])[0]

    whole_passes = 0  # Once the band is the whole spectrum, it is placed by itself twice more.
    while whole_passes < 2:
        whole_passes += high - low == bins
        step = int(_GROWTH * (high - low)) + 1
        reached = slice(max(low - step, 0), min(high + step, bins))
        activity, placed = score.activity[reached], slice(low - reached.start, high - reached.start)
        expected = neighbour_means(activity, orders[reached], wide, placed)
        normalise(expected)
        delays = _GROWING_DELAY_WEIGHT * score.delays.scores(orders, slice(low, high))[reached]
        orders[reached] = best_orders(correlations(expected, activity) + delays)
        low, high = reached.start, reached.stop
        del expected
    return orders


def climb(score: Score, orders: Orders, rng: np.random.Generator) -> Orders:
    """Move single bins, and runs of bands, to where they score most."""

    def move_bins(orders: Orders, own: Scores) -> Orders:
        # Some bins sit out each turn, or two neighbours could trade orders for ever.
        for _ in range(2):
            moving = rng.random((len(orders), 1)) < 0.7
            orders = np.where(moving, best_orders(score.between_bins(orders) + own), orders)
        return orders

    def move_runs(orders: Orders, own: Scores) -> Orders:
        edges = weakest_cuts(score.activity, orders)
        own_by_place = np.take_along_axis(own, orders[:, None], axis=2)
        within = np.add.reduceat(own_by_place, edges[:-1])
        moves = best_runs(score.between_bands(orders, edges), within, _RUN_MOVES)
        return reordered(orders, np.repeat(moves, np.diff(edges), axis=0))

    for _ in range(_ROUNDS):
        own = score.within_bins(orders)
        orders = move_runs(move_bins(orders, own), own)
    return move_bins(orders, own)


def weakest_cuts(activity: Powers, orders: Orders) -> NDArray[np.int64]:
    """The edges of bands that widen with frequency, each cut where a swap is likeliest.

    That is where the four bins below would lose least with the four above by swapping two places.
    """
    bins, sources, _ = activity.shape
    if bins < 16:
        return np.arange(bins + 1)

    def across(stretch: slice) -> Scores:
        placed = reordered(activity[stretch], orders[stretch])
        twos = placed[:-1] + placed[1:]
        fours = twos[:-2] + twos[2:]
        return correlations(fours[:-4], fours[4:])

    size = max(block_size(activity[0].nbytes), 8)
    links = np.concatenate([across(slice(f, f + size + 7)) for f in range(0, bins - 7, size)])
    kept = np.einsum("fnn->fn", links)
    losses = kept[:, :, None] + kept[:, None] - links - links.mT
    least = losses[:, ~np.eye(sources, dtype=bool)].min(axis=1)
    zones = np.unique([0, *np.geomspace(8, len(least), _BANDS).astype(int)])
    cuts = [start + least[start:stop].argmin() + 4 for start, stop in pairwise(zones)]
    return np.array([0, *cuts, bins])
