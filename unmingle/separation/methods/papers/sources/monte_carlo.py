"""The sources' posterior mean by importance sampling over A's null space (2015, eq. 32-34).

The proposal is an equal mixture of one part for each peak l. That part draws the sources outside l
from the prior and solves `x = A s` for the rest, so on the null space its density is proportional
to `|det A_l|^2` times the prior of those outside. Posterior over proposal is then

    1 / sum_l |det A_l|^2 exp(beta sum_{n in l} |s_n|^c)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import TINY, Columns, Spectra
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import (
    abs2,
    broadcast,
    complex_scratch,
    exp,
    fill,
    in_lanes,
    log,
    padded,
    real_array,
    real_scratch,
)
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.papers.sources.subsets import all_subsets, subset_inverses


@dataclass(frozen=True)
class MonteCarlo:
    """Tends to the exact posterior mean, of which `PosteriorMean` is the quick approximation.

    All points share one set of draws, so the result doesn't depend on how they are cut into blocks.
    """

    samples: int = 100
    """For each point, rounded up so that every peak gets as many."""
    c: float = 0.5
    beta: float = 8.0
    seed: int = 0

    def __call__(
        self, spectra: Spectra, columns: Columns, *, progress: Progress = unreported
    ) -> Spectra:
        bins, channels, sources = columns.shape
        subsets, x = all_subsets(sources, channels), padded(spectra)
        shape = (len(subsets), sources, -(-self.samples // len(subsets)))
        draws = prior_draws(np.random.default_rng(self.seed), shape, self.c, self.beta)
        out = np.empty((bins, sources, x.shape[2]), np.complex64)

        def estimate(block: slice) -> None:
            mixing = columns[block]
            solvers = np.eye(sources)[subsets].mT @ subset_inverses(mixing, subsets)
            offsets = draws - solvers @ mixing[:, None] @ draws
            determinants = np.linalg.det(mixing[:, :, subsets].swapaxes(1, 2))
            _weighted_draws(
                x[block],
                np.ascontiguousarray(solvers, np.complex64),
                np.ascontiguousarray(offsets.mT, np.complex64),
                subsets,
                np.log(np.abs(determinants) ** 2 + TINY),
                float(self.c),
                float(self.beta),
                out[block],
            )

        in_blocks(estimate, bins, 4, progress=progress, stage=Stage.SEPARATING)
        return out[..., : spectra.shape[2]]


def prior_draws(
    rng: np.random.Generator, shape: tuple[int, ...], c: float, beta: float
) -> NDArray[np.complex128]:
    """Draws whose density on the complex plane is proportional to `exp(-beta * |s| ** c)`."""
    magnitudes = rng.gamma(2 / c, 1 / beta, shape) ** (1 / c)
    return np.asarray(magnitudes * np.exp(2j * np.pi * rng.random(shape)))


@kernel
def _weighted_draws(
    spectra: Spectra,
    solvers: NDArray[np.complex64],
    offsets: NDArray[np.complex64],
    subsets: NDArray[np.int64],
    log_densities: NDArray[np.float64],
    c: float,
    beta: float,
    out: Spectra,
) -> None:
    """Draw j at peak p is `solvers[f, p] x + offsets[f, p, j]`.

    Weights are kept relative to `exp(-least)`, which follows the heaviest draw so far.
    """
    x, s = in_lanes(spectra), in_lanes(out)
    F, P, J, N = offsets.shape
    M = subsets.shape[1]
    peak, mean = complex_scratch((N,)), complex_scratch((N,))
    costs, terms = real_scratch((N,)), real_array((P,))
    for f in range(F):
        for t in range(s.shape[2]):
            fill(mean, 0j)
            mass, least = broadcast(0.0), broadcast(1e30)
            for p in range(P):
                fill(peak, 0j)
                for n in range(N):
                    for m in range(M):
                        peak[n] += solvers[f, p, n, m] * x[f, m, t]
                for j in range(J):
                    for n in range(N):
                        size = abs2(peak[n] + offsets[f, p, j, n])
                        costs[n] = beta * exp(c / 2 * log(size + TINY))
                    largest, spread = broadcast(-np.inf), broadcast(0.0)
                    for q in range(P):
                        terms[q] = broadcast(log_densities[f, q])
                        for k in range(M):
                            terms[q] += costs[subsets[q, k]]
                        largest = max(largest, terms[q])
                    for q in range(P):
                        spread += exp(terms[q] - largest)
                    lower = min(least, largest)
                    kept, weight = exp(lower - least), exp(lower - largest) / spread
                    mass, least = kept * mass + weight, lower
                    for n in range(N):
                        mean[n] = kept * mean[n] + weight * (peak[n] + offsets[f, p, j, n])
            for n in range(N):
                s[f, n, t] = mean[n] * (1 / mass)
