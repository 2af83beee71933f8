"""The default aligner: a search for the permutations with the highest `Score`."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import Frequencies, Permutations, Powers
from unmingle.dsp.kernels.threads import block_size, in_blocks
from unmingle.separation.permutation.activity import around_centroids, correlations, normalise
from unmingle.separation.permutation.applying import best_permutations, identity, permuted
from unmingle.separation.permutation.neighbours import decays, neighbour_means
from unmingle.separation.permutation.runs import best_runs
from unmingle.separation.permutation.score import Score, ScoreConfig, Scores
from unmingle.separation.stages import Cues


@dataclass(frozen=True)
class Search:
    """Aligns outward from a band, climbs from there, and keeps the best of a few starts."""

    starts_hz: tuple[tuple[float, float], ...] = ((500, 1500), (1500, 3000))
    growth: float = 0.25
    """How much of its width the band gains on each side at a step."""
    growing_reach_hz: float = 500
    growing_delay_weight: float = 0.3
    """More than in the score, since a new bin has neighbours on one side only."""
    rounds: int = 2
    bands: int = 64
    run_moves: int = 60
    score: ScoreConfig = field(default_factory=ScoreConfig)

    def __call__(
        self, cues: Cues, *, rng: np.random.Generator, progress: Progress = unreported
    ) -> Permutations:
        bins, sources, _ = cues.shares.shape
        if sources == 1:
            return identity(bins, sources)
        score, streams = Score.of(cues, self.score), rng.spawn(len(self.starts_hz))

        def search(start: slice) -> tuple[float, Permutations]:
            band, stream = self.starts_hz[start.start], streams[start.start]
            found = self.climb(score, self.grow(score, cues.frequencies, band, stream), stream)
            return score.total(found), found

        # Always the same few threads, since the allocator keeps what each of them has freed.
        threads = min(thread_count(), len(streams))
        found = in_blocks(
            search, len(streams), 1, progress=progress, stage=Stage.ALIGNING, threads=threads
        )
        return max(found, key=lambda each: each[0])[1]

    def grow(
        self,
        score: Score,
        frequencies: Frequencies,
        band_hz: tuple[float, float],
        rng: np.random.Generator,
    ) -> Permutations:
        """Cluster one band, then align ever more bins with those that are aligned."""
        bins, sources, _ = score.activity.shape
        low, high = np.searchsorted(frequencies, band_hz).tolist()
        low = min(low, high // 2)
        permutations, wide = identity(bins, sources), decays(frequencies, [self.growing_reach_hz])
        firsts = rng.integers(high - low, size=3)
        clusterings = (around_centroids(score.activity[low:high], first, 30) for first in firsts)
        permutations[low:high] = max(clusterings, key=lambda each: each[1])[0]

        whole_passes = 0  # Once the band is the whole spectrum, it is aligned twice more.
        while whole_passes < 2:
            whole_passes += high - low == bins
            step = int(self.growth * (high - low)) + 1
            reached = slice(max(low - step, 0), min(high + step, bins))
            activity = score.activity[reached]
            aligned = slice(low - reached.start, high - reached.start)
            expected = neighbour_means(activity, permutations[reached], wide, aligned)
            normalise(expected)
            delays = score.delays.scores(permutations, slice(low, high))[reached]
            scores = correlations(expected, activity) + self.growing_delay_weight * delays
            permutations[reached] = best_permutations(scores)
            low, high = reached.start, reached.stop
            del expected
        return permutations

    def climb(
        self, score: Score, permutations: Permutations, rng: np.random.Generator
    ) -> Permutations:
        """Permute single bins, and runs of bands, to where they score most."""

        def move_bins(permutations: Permutations, own: Scores) -> Permutations:
            # Some bins are left out each time, or two neighbours could swap for ever.
            for _ in range(2):
                moving = rng.random((len(permutations), 1)) < 0.7
                best = best_permutations(score.between_bins(permutations) + own)
                permutations = np.where(moving, best, permutations)
            return permutations

        def move_runs(permutations: Permutations, own: Scores) -> Permutations:
            edges = weakest_cuts(score.activity, permutations, self.bands)
            own_by_slot = np.take_along_axis(own, permutations[:, None], axis=2)
            within = np.add.reduceat(own_by_slot, edges[:-1])
            moves = best_runs(score.between_bands(permutations, edges), within, self.run_moves)
            return permuted(permutations, np.repeat(moves, np.diff(edges), axis=0))

        own = score.within_bins(permutations)
        for done in range(self.rounds):
            own = score.within_bins(permutations) if done else own
            permutations = move_runs(move_bins(permutations, own), own)
        return move_bins(permutations, own)


def weakest_cuts(activity: Powers, permutations: Permutations, bands: int) -> NDArray[np.int64]:
    """The edges of bands that widen with frequency, each cut where a swap is likeliest.

    That is where the four bins below would lose least with the four above by swapping two slots.
    """
    bins, sources, _ = activity.shape
    if bins < 16:
        return np.arange(bins + 1)

    def across(stretch: slice) -> Scores:
        slotted = permuted(activity[stretch], permutations[stretch])
        twos = slotted[:-1] + slotted[1:]
        fours = twos[:-2] + twos[2:]
        return correlations(fours[:-4], fours[4:])

    size = max(block_size(activity[0].nbytes), 8)
    links = np.concatenate([across(slice(f, f + size + 7)) for f in range(0, bins - 7, size)])
    kept = np.einsum("fnn->fn", links)
    losses = kept[:, :, None] + kept[:, None] - links - links.mT
    least = losses[:, ~np.eye(sources, dtype=bool)].min(axis=1)
    zones = np.unique([0, *np.geomspace(8, len(least), bands).astype(int)])
    cuts = [start + least[start:stop].argmin() + 4 for start, stop in pairwise(zones)]
    return np.array([0, *cuts, bins])
