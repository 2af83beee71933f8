"""The papers' methods: the order of their stages (2011, fig. 1; 2015, fig. 2)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmingle.base.progress import Progress, Stage, held, part, unreported
from unmingle.dsp.arrays import TINY, Columns, Frequencies, Spectra, power, unit_columns
from unmingle.dsp.whitening import Mixture, Whitening
from unmingle.separation.checks import align, estimate_mixing, estimate_sources
from unmingle.separation.excerpts import Excerpts
from unmingle.separation.method import BlockResult, Model
from unmingle.separation.permutation.applying import permuted
from unmingle.separation.stages import Aligner, Cues, MixingEstimator, SourceEstimator
from unmingle.separation.talkers.found import Talkers, Times


@dataclass(frozen=True)
class ColumnModel(Model):
    """Each source is one column of a mixing matrix in each bin."""

    whitening: Whitening
    whitened_columns: Columns
    source_estimator: SourceEstimator
    reported: Mapping[str, Any]

    @property
    def diagnostics(self) -> Mapping[str, Any]:
        return self.reported

    @property
    def columns(self) -> Columns:
        return unit_columns(self.whitening.backward @ self.whitened_columns)

    def apply(
        self, block: Spectra, times: Times, state: object = None, *, progress: Progress = unreported
    ) -> BlockResult:
        """The image of source n is `a_n s_n`, whatever the scale of the column."""
        whitened = self.whitening(block)
        sources = estimate_sources(self.source_estimator, whitened, self.whitened_columns, progress)
        columns = (self.whitening.backward @ self.whitened_columns).astype(np.complex64)
        return BlockResult(np.multiply(columns.mT[..., None], sources[:, :, None], order="C"))


@dataclass(frozen=True)
class ColumnMethod:
    """Whiten, estimate the mixing, estimate the sources, align the permutations.

    With no more sources than channels, it works on as many principal components as sources.
    """

    mixing_estimator: MixingEstimator
    source_estimator: SourceEstimator
    aligner: Aligner

    def fit(
        self,
        excerpts: Excerpts,
        talkers: Talkers,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> ColumnModel:
        sources, frequencies = talkers.present, excerpts.frequencies
        mixture = Mixture.whitened(excerpts.spectra, frequencies, min(excerpts.rank, sources))
        mixing = estimate_mixing(
            self.mixing_estimator, mixture, sources, rng, part(progress, 0, 3, size=2)
        )
        estimates = estimate_sources(
            self.source_estimator,
            mixture.spectra,
            mixing.columns,
            held(progress, Stage.ESTIMATING_MIXING, 2, 3),
        )
        cues = _cues(estimates, mixture.whitening.backward @ mixing.columns, frequencies)
        del estimates
        permutations = align(self.aligner, cues, rng, part(progress, 2, 3))
        aligned = permuted(mixing.columns.mT, permutations).mT
        return ColumnModel(mixture.whitening, aligned, self.source_estimator, mixing.diagnostics)


def _cues(estimates: Spectra, columns: Columns, frequencies: Frequencies) -> Cues:
    shares = power(estimates)
    shares *= 1 / (shares.sum(axis=1, keepdims=True) + np.float32(TINY))
    return Cues(shares, columns.mT[..., :, None] * columns.mT[..., None, :].conj(), frequencies)
