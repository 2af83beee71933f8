"""The papers' aligner (Sawada, Araki and Makino, 2011): a global clustering, then a local one."""

from dataclasses import dataclass

import numpy as np

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import Permutations, Powers
from unmingle.dsp.kernels.assignment import best_permutation
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import fill, in_lanes
from unmingle.dsp.kernels.rows import add_correlations, add_permuted
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.permutation.activity import around_centroids, standardised
from unmingle.separation.stages import Cues


@dataclass(frozen=True)
class Sawada:
    """Bins that belong together are active at the same times."""

    starts: int = 4
    steps: int = 30

    def __call__(
        self, cues: Cues, *, rng: np.random.Generator, progress: Progress = unreported
    ) -> Permutations:
        activity = standardised(cues.shares)
        firsts = rng.integers(len(activity), size=self.starts)
        runs = in_blocks(
            lambda start: around_centroids(activity, firsts[start.start], self.steps),
            self.starts,
            1,
            progress=progress,
            stage=Stage.ALIGNING,
        )
        permutations, _ = max(runs, key=lambda run: run[1])
        match_neighbours(activity, permutations, self.steps)
        return permutations


def match_neighbours(activity: Powers, permutations: Permutations, sweeps: int) -> None:
    """Permute each bin to match those beside it and near half and twice its frequency."""
    _match_neighbours(activity, permutations, sweeps, np.empty_like(activity[:1]))


@kernel
def _match_neighbours(
    activities: Powers, permutations: Permutations, sweeps: int, for_sums: Powers
) -> None:
    activity, neighbours = in_lanes(activities), in_lanes(for_sums)
    F, N, _ = activity.shape
    scores, permutation = np.empty((N, N)), np.empty(N, np.int64)
    for _ in range(sweeps):
        changed = False
        for f in range(F):
            fill(neighbours, 0.0)
            for centre, reach in ((f, 3), (f // 2, 1), (2 * f, 1)):
                for g in range(max(centre - reach, 0), min(centre + reach + 1, F)):
                    if g != f:
                        add_permuted(neighbours, 0, 1.0, activity, g, permutations)
            scores.fill(0)
            add_correlations(scores, 1.0, neighbours, 0, activity, f)
            gain = best_permutation(scores, permutation)
            for n in range(N):
                gain -= scores[n, permutations[f, n]]
            if gain > 1e-6:
                changed = True
                for n in range(N):
                    permutations[f, n] = permutation[n]
        if not changed:
            break
