"""A mixing that was learned at some microphones, carried over to others.

Fewer microphones hear the marginal of each source's Gaussian, whose covariance is a submatrix. One
more microphone is added by its regression on the known ones (Anderson, 1957), which leaves what is
known of them as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import TINY, Columns, Covariances, Frequencies, Spectra, traces
from unmingle.dsp.whitening import Whitening
from unmingle.separation.excerpts import Excerpts
from unmingle.separation.method import BlockResult, Model
from unmingle.separation.methods.spatial.adaptation import Adaptation
from unmingle.separation.methods.spatial.cacgmm import weighted_scms
from unmingle.separation.methods.spatial.model import Refiner, SpatialModel
from unmingle.separation.methods.spatial.noise import Noise
from unmingle.separation.methods.spatial.scms import whitened
from unmingle.separation.methods.spatial.spec import component_count
from unmingle.separation.talkers.found import Talkers, Times

_LOADING = 1e-3
"""The share of a source's power that is taken to come from anywhere."""


@dataclass(frozen=True)
class KnownCovariances:
    """A method that learns nothing: it starts the full-rank model from these covariances."""

    covariances: Covariances
    microphones: Sequence[int]
    """Those of the covariances' channels that the recording has."""
    adaptation: Adaptation = field(default_factory=Adaptation)
    refiner: Refiner | None = None
    has_background: bool = False

    def fit(
        self, excerpts: Excerpts, talkers: Talkers, *, rng: np.random.Generator, progress: Progress
    ) -> "SpatialModel | ByLevel":
        if excerpts.rank == 1:
            powers = np.einsum("fnii->fin", self.covariances[: len(excerpts.spectra)]).real
            return ByLevel(powers[:, self.microphones], self.has_background)
        model = self.model(excerpts.spectra, excerpts.frequencies, excerpts.rank)
        if not self.has_background:
            return model
        spectra = model.whitening(excerpts.spectra[: len(model.scms)])
        return replace(model, noise=Noise.under(spectra, model.scms))

    def model(self, excerpts: Spectra, frequencies: Frequencies, rank: int) -> SpatialModel:
        band, sources = min(len(excerpts), len(self.covariances)), self.covariances.shape[1]
        whitening = Whitening.fit(excerpts[:band], component_count(rank, sources))
        forward = np.zeros((*whitening.forward.shape[:2], self.covariances.shape[2]), complex)
        forward[..., self.microphones] = whitening.forward  # Spares a copy of the submatrices.
        marginals = whitened(self.covariances[:band], replace(whitening, forward=forward))
        scms = _loaded(marginals.astype(np.complex128))
        scms /= _traces(scms)
        return SpatialModel(
            whitening,
            scms.astype(np.complex64),
            range(sources),
            frequencies[:band],
            self.adaptation,
            refiner=self.refiner,
            has_background=self.has_background,
        )


@dataclass(frozen=True)
class ByLevel(Model):
    """One signal has no direction, so each source gets as much as it has at the microphone."""

    powers: NDArray[np.float64]
    """(bins, channels, sources)"""
    has_background: bool = False

    @property
    def columns(self) -> Columns:
        return np.sqrt(self.powers).astype(np.complex128)

    def apply(
        self, block: Spectra, times: Times, state: object, *, progress: Progress
    ) -> BlockResult:
        gains = self.powers.sum(axis=1)[..., None, None] + TINY
        gains *= gains.mean(axis=0)
        masks = (gains / gains.sum(axis=1, keepdims=True)).astype(np.float32)
        return BlockResult(np.ascontiguousarray(masks * block[:, None]))


def regression(
    model: SpatialModel, known: Spectra, added: Spectra
) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """How one `added` channel follows the `known` ones that the model is of, for each source.

    Gives (bins, sources, known channels) weights, and the (bins, sources) power that they leave
    unexplained, as a share of the source's power at the known channels.
    """
    band = len(model.scms)
    posteriors = model.adapt(known[:band]).variance_shares()
    spectra = np.concatenate([known[:band], added[:band]], axis=1)
    weights = np.empty((*posteriors.shape[:2], known.shape[1]), np.complex128)
    unexplained = np.empty(posteriors.shape[:2])
    for source in range(posteriors.shape[1]):  # With many channels, each matrix is large.
        own = np.square(posteriors[:, source, None])
        joint = weighted_scms(spectra, own).astype(np.complex128)
        among, across = joint[..., :-1, :-1], joint[..., :-1, -1:]
        solution = np.linalg.solve(_loaded(among, 1e-5), across).conj()
        rest = (joint[..., -1:, -1:] - solution.mT @ across).real / _traces(among)
        weights[:, source], unexplained[:, source] = solution[:, 0, :, 0], rest[:, 0, 0, 0].clip(0)
    return weights, unexplained


def _loaded(covariances: Covariances, share: float = _LOADING) -> Covariances:
    channels = covariances.shape[-1]
    return np.asarray(covariances + share / channels * _traces(covariances) * np.eye(channels))


def _traces(covariances: Covariances) -> NDArray[np.float64]:
    return np.asarray(traces(covariances) + TINY)
