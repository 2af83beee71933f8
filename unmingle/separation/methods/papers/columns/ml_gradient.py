"""Maximum likelihood by gradient ascent: the 2015 paper's baseline, "ML_gradient".

One Gaussian at the best peak l stands for the sources' posterior. Its volume is proportional to
`1 / |det A_l|^2`, so with `s = inv(A_l) z`

    log p(Z | A) = sum_t max_l [-beta sum_k (|s_k|^2 + delta)^(c/2) - log |det A_l|^2]

A point pulls only on its own peak's columns, by `inv(A_l)^H (phi s^H - I)`, where
`phi_k = beta c/2 (|s_k|^2 + delta)^(c/2 - 1) s_k`.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, held, unreported
from unmingle.dsp.arrays import TINY, Columns, Spectra, adjoint, unit_columns
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import (
    abs2,
    broadcast,
    complex_array,
    conj,
    exp,
    fill,
    in_lanes,
    log,
    padded,
    real_array,
    total,
    total_complex,
)
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.whitening import Mixture
from unmingle.separation.checks import estimate_mixing
from unmingle.separation.methods.papers.columns.ssdc import Ssdc
from unmingle.separation.methods.papers.sources.subsets import all_subsets, subset_inverses
from unmingle.separation.stages import MixingEstimate, MixingEstimator


@dataclass(frozen=True)
class MlGradient:
    """Climbs from its start. A step that gains is lengthened; one that loses is taken back."""

    steps: int = 100
    step: float = 0.05
    """How far the unit columns move at first."""
    c: float = 0.35
    beta: float = 60.0
    delta: float = 1e-4
    """Rounds off the prior's cusp at zero, where it has no gradient."""
    start: MixingEstimator = field(default_factory=Ssdc)

    def __call__(
        self,
        mixture: Mixture,
        sources: int,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> MixingEstimate:
        start = estimate_mixing(
            self.start, mixture, sources, rng, held(progress, Stage.ESTIMATING_MIXING)
        ).columns
        blocks = in_blocks(
            lambda bins: self._climb(padded(mixture.spectra[bins]), start[bins]),
            len(start),
            32,
            progress=progress,
            stage=Stage.ESTIMATING_MIXING,
        )
        return MixingEstimate(np.concatenate(blocks))

    def likelihood(self, spectra: Spectra, columns: Columns) -> tuple[NDArray[np.float64], Columns]:
        """Each bin's log likelihood, and its derivative by the conjugate of the columns."""
        _, channels, sources = columns.shape
        subsets = all_subsets(sources, channels)
        inverses = subset_inverses(columns, subsets)
        volumes = np.log(np.abs(np.linalg.det(inverses.astype(np.complex128))) ** 2 + TINY)
        constants = float(self.c), float(self.beta), float(self.delta)
        heights, pulls = _best_peaks(spectra, inverses, volumes, *constants)
        by_subset = adjoint(inverses.astype(np.complex128)) @ pulls
        return heights, (by_subset @ np.eye(sources)[subsets]).sum(axis=1)

    def _climb(self, spectra: Spectra, columns: Columns) -> Columns:
        heights, slopes = self.likelihood(spectra, columns)
        lengths = np.full((len(columns), 1, 1), float(self.step))
        for _ in range(self.steps):
            across = slopes - columns * (columns.conj() * slopes).sum(axis=1, keepdims=True)
            across /= np.linalg.norm(across, axis=(1, 2), keepdims=True) + TINY
            moved = unit_columns(columns + lengths * across)
            new_heights, new_slopes = self.likelihood(spectra, moved)
            gained = (new_heights > heights)[:, None, None]
            columns, slopes = np.where(gained, moved, columns), np.where(gained, new_slopes, slopes)
            heights = np.maximum(heights, new_heights)
            lengths *= np.where(gained, 1.3, 0.5)
        return columns


@kernel
def _best_peaks(
    spectra: Spectra,
    inverses: NDArray[np.complex64],
    volumes: NDArray[np.float64],
    c: float,
    beta: float,
    delta: float,
) -> tuple[NDArray[np.float64], Columns]:
    """Each bin's log likelihood, and `phi s^H - I` summed over the points of each of P peaks."""
    x = in_lanes(spectra)
    F, P, M, _ = inverses.shape
    heights, pulls = np.empty(F), np.empty((F, P, M, M), np.complex128)
    s, phi, height = complex_array((P, M)), complex_array((P, M)), real_array((P,))
    pull = complex_array((P, M, M))
    for f in range(F):
        fill(pull, 0j)
        gathered = broadcast(0.0)
        for t in range(x.shape[2]):
            best, energy = broadcast(-np.inf), broadcast(0.0)
            for p in range(P):
                height[p] = broadcast(volumes[f, p])
                for k in range(M):
                    solution = broadcast(0j)
                    for m in range(M):
                        solution += inverses[f, p, k, m] * x[f, m, t]
                    rounded = abs2(solution) + (delta + TINY)
                    cost = beta * exp(c / 2 * log(rounded))
                    s[p, k], phi[p, k] = solution, solution * (c / 2 * cost / rounded)
                    height[p] -= cost
                best = max(best, height[p])
            for m in range(M):
                energy += abs2(x[f, m, t])
            unclaimed = energy > 0.0  # Digital silence says nothing of A.
            gathered += unclaimed * best
            for p in range(P):
                chosen = unclaimed * (1 - (best > height[p]))
                unclaimed -= chosen
                for k in range(M):
                    for m in range(M):
                        pull[p, k, m] += (chosen * phi[p, k]) * conj(s[p, m])
                    pull[p, k, k] -= chosen
        heights[f] = total(gathered)
        for p in range(P):
            for k in range(M):
                for m in range(M):
                    pulls[f, p, k, m] = total_complex(pull[p, k, m])
    return heights, pulls
