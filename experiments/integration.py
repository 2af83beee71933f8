"""The weighted sum of peaks against Monte Carlo integration (2015, table V)."""

import numpy as np
from numpy.typing import NDArray

from experiments.report import Report
from experiments.rooms import SHAPES
from unmingle import stages
from unmingle.dsp.arrays import unit_columns
from unmingle.separation.methods.papers.sources.monte_carlo import prior_draws

_MATRICES = 100
_VECTORS = 1000
_SAMPLES = (10, 100, 1000, 10_000)


def compare_integrals(report: Report) -> None:
    """The sources are drawn from the very prior that both estimators assume."""
    rows = [
        [str(shape), *np.mean([_trial(shape, seed) for seed in range(_MATRICES)], axis=0)]
        for shape in SHAPES
    ]
    report.table(
        "integration",
        "SDR in dB on sources drawn from the prior (2015, table V)",
        ["(M, N)", "Weighted sum", *(f"{samples} samples" for samples in _SAMPLES)],
        rows,
    )


def _trial(shape: tuple[int, int], seed: int) -> NDArray[np.float64]:
    rng, weighted_sum = np.random.default_rng([seed, *shape]), stages.PosteriorMean()
    prior = weighted_sum.c, weighted_sum.beta
    mixing = unit_columns(rng.normal(size=(1, *shape)) + 1j * rng.normal(size=(1, *shape)))
    sources = prior_draws(rng, (1, shape[1], _VECTORS), *prior)
    mixture = (mixing @ sources).astype(np.complex64)
    sampled = [stages.MonteCarlo(count, *prior, seed)(mixture, mixing) for count in _SAMPLES]
    errors = np.array([weighted_sum(mixture, mixing), *sampled]) - sources
    ratios = np.linalg.norm(sources, axis=-1) / np.linalg.norm(errors, axis=-1)
    return np.asarray(20 * np.log10(ratios).mean(axis=(1, 2)))
