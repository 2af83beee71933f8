"""The three stages of the papers' methods. A method is one choice of each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Columns, Covariances, Frequencies, Permutations, Powers, Spectra
from unmingle.dsp.whitening import Mixture


@dataclass(frozen=True)
class MixingEstimate:
    """Unit columns for the whitened mixture, and what the estimator has to report."""

    columns: Columns
    diagnostics: Mapping[str, Any] = field(default_factory=dict)


class MixingEstimator(Protocol):
    """Finds each bin's mixing matrix. Its columns may come in any order."""

    def __call__(
        self, mixture: Mixture, sources: int, *, rng: np.random.Generator, progress: Progress
    ) -> MixingEstimate: ...


class SourceEstimator(Protocol):
    """Estimates s in `x = A s`, as (bins, sources, frames), from whitened x and unit columns A."""

    def __call__(self, spectra: Spectra, columns: Columns, *, progress: Progress) -> Spectra: ...


@dataclass(frozen=True)
class Cues:
    """What is known of each bin's sources before they are aligned."""

    shares: Powers
    """Each source's posterior at each point, or its share of the point's power."""
    covariances: Covariances
    """Between the microphones, not whitened; of any scale."""
    frequencies: Frequencies


class Aligner(Protocol):
    """Solves the permutation problem: which source of one bin is which source of the others."""

    def __call__(
        self, cues: Cues, *, rng: np.random.Generator, progress: Progress
    ) -> Permutations: ...
