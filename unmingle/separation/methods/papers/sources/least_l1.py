"""The peak of least l1 norm (Winter, Kellermann, Sawada and Makino, 2007)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import Columns, Spectra
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import (
    abs2,
    broadcast,
    complex_array,
    complex_scratch,
    fill,
    in_lanes,
    padded,
    real_array,
    sqrt,
)
from unmingle.dsp.kernels.subsets import solve_subsets
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.papers.sources.subsets import all_subsets, subset_inverses


@dataclass(frozen=True)
class LeastL1:
    """Of the solutions with only M sources active, takes the likeliest under a Laplacian prior.

    For complex sources the least norm of all may lie between those solutions. Winter et al. search
    only them, which is far quicker.
    """

    def __call__(
        self, spectra: Spectra, columns: Columns, *, progress: Progress = unreported
    ) -> Spectra:
        bins, channels, sources = columns.shape
        subsets, x = all_subsets(sources, channels), padded(spectra)
        out = np.empty((bins, sources, x.shape[2]), np.complex64)

        def estimate(block: slice) -> None:
            _least_peak(x[block], subset_inverses(columns[block], subsets), subsets, out[block])

        in_blocks(estimate, bins, 64, progress=progress, stage=Stage.SEPARATING)
        return out[..., : spectra.shape[2]]


@kernel
def _least_peak(
    spectra: Spectra, inverses: NDArray[np.complex64], subsets: NDArray[np.int64], out: Spectra
) -> None:
    """`peak[p]` solves subset p of P."""
    x, s = in_lanes(spectra), in_lanes(out)
    F, N, T = s.shape
    P, M = subsets.shape
    peak, norms, best = complex_array((P, M)), real_array((P,)), complex_scratch((N,))
    for f in range(F):
        for t in range(T):
            solve_subsets(inverses, x, f, t, peak)
            least = broadcast(np.inf)
            for p in range(P):
                norm = broadcast(0.0)
                for k in range(M):
                    norm += sqrt(abs2(peak[p, k]))
                norms[p] = norm
                least = min(least, norm)
            fill(best, 0j)
            unclaimed = broadcast(1.0)
            for p in range(P):
                chosen = unclaimed * (1 - (norms[p] > least))
                unclaimed -= chosen  # A tie goes to the first.
                for k in range(M):
                    best[subsets[p, k]] += chosen * peak[p, k]
            for n in range(N):
                s[f, n, t] = best[n]
