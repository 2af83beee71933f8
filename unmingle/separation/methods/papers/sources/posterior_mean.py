"""The sources' posterior mean as a weighted sum of its peaks (2011, eq. 17-19; 2015, eq. 38)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import TINY, Columns, Spectra
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import (
    abs2,
    broadcast,
    complex_array,
    complex_scratch,
    exp,
    fill,
    in_lanes,
    log,
    padded,
    real_array,
)
from unmingle.dsp.kernels.subsets import solve_subsets
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.papers.sources.subsets import all_subsets, subset_inverses


@dataclass(frozen=True)
class PosteriorMean:
    """Weighs each subset's solution by the prior `exp(-beta * sum(|s_n| ** c))` (2011, eq. 11)."""

    c: float = 0.5
    beta: float = 8.0

    def __call__(
        self, spectra: Spectra, columns: Columns, *, progress: Progress = unreported
    ) -> Spectra:
        bins, channels, sources = columns.shape
        subsets, x = all_subsets(sources, channels), padded(spectra)
        out = np.empty((bins, sources, x.shape[2]), np.complex64)

        def estimate(block: slice) -> None:
            inverses = subset_inverses(columns[block], subsets)
            _weighted_sum(x[block], inverses, subsets, float(self.c), float(self.beta), out[block])

        in_blocks(estimate, bins, 64, progress=progress, stage=Stage.SEPARATING)
        return out[..., : spectra.shape[2]]


@kernel
def _weighted_sum(
    spectra: Spectra,
    inverses: NDArray[np.complex64],
    subsets: NDArray[np.int64],
    c: float,
    beta: float,
    out: Spectra,
) -> None:
    """`peak[p]` solves subset p of P. Weights are taken relative to the heaviest."""
    x, s = in_lanes(spectra), in_lanes(out)
    F, N, T = s.shape
    P, M = subsets.shape
    peak, cost, mean = complex_array((P, M)), real_array((P,)), complex_scratch((N,))
    for f in range(F):
        for t in range(T):
            solve_subsets(inverses, x, f, t, peak)
            least = broadcast(np.inf)
            for p in range(P):
                norm = broadcast(0.0)
                for k in range(M):
                    norm += exp(c / 2 * log(abs2(peak[p, k]) + TINY))
                cost[p] = norm
                least = min(least, norm)
            fill(mean, 0j)
            mass = broadcast(0.0)
            for p in range(P):
                weight = exp(beta * (least - cost[p]))
                mass += weight
                for k in range(M):
                    mean[subsets[p, k]] += weight * peak[p, k]
            for n in range(N):
                s[f, n, t] = mean[n] * (1 / mass)
