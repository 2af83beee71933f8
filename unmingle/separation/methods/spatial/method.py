"""The `spatial` method: what it fits to speech, and what to tonal sound."""

from dataclasses import dataclass, field, replace

import numpy as np

from unmingle.base.progress import Progress, part, unreported
from unmingle.dsp.arrays import Frequencies, Spectra
from unmingle.dsp.whitening import Mixture
from unmingle.separation.methods.spatial import positions
from unmingle.separation.methods.spatial.adaptation import Adaptation
from unmingle.separation.methods.spatial.clustering import Clustering
from unmingle.separation.methods.spatial.ensemble import Ensemble, matching_permutation
from unmingle.separation.methods.spatial.model import Refiner, SpatialModel
from unmingle.separation.methods.spatial.spec import component_count, max_moves
from unmingle.separation.methods.spatial.tonal import SmoothScmMask, is_tonal
from unmingle.separation.permutation.search import Search
from unmingle.separation.stages import Aligner


@dataclass(frozen=True)
class Spatial:
    """Find each source's SCMs by clustering, and adapt a full-rank model to each block."""

    aligner: Aligner | None = None
    """Used instead of `Search`."""
    refiner: Refiner | None = None
    """It is given speech, and sounds that change as quickly; never tonal ones."""
    clustering: Clustering = field(default_factory=Clustering)
    adaptation: Adaptation = field(default_factory=Adaptation)
    mask: SmoothScmMask = field(default_factory=SmoothScmMask)
    ensemble_starts_hz: tuple[tuple[float, float], ...] = (
        (300, 1000),
        (100, 500),
        (500, 1500),
        (200, 800),
        (1000, 3000),
    )
    """On tonal sound the score can't tell a good start from a bad one, so each gets a vote."""

    def fit(
        self,
        excerpts: Spectra,
        frequencies: Frequencies,
        *,
        sources: int,
        rank: int,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> SpatialModel | Ensemble:
        mixture = Mixture.whitened(excerpts, frequencies, component_count(rank, sources))
        fit = self._fit_tonal if is_tonal(excerpts, frequencies) else self._fit_speech
        return fit(excerpts, mixture, sources, rng, progress)

    def _fit_speech(
        self,
        excerpts: Spectra,
        mixture: Mixture,
        sources: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> SpatialModel:
        """Fit one position more than before, for as long as it proves to be a talker's move."""
        fits, aligner = 1 + max_moves(excerpts.shape[2]), self.aligner or Search()
        for extra in range(fits):
            fitting = part(progress, min(extra, 1), min(fits, 2))  # Few need more than two.
            scms, posteriors = self.clustering(mixture, sources + extra, aligner, rng, fitting)
            talkers = (
                positions.talkers(excerpts, posteriors, mixture.frequencies, sources)
                if extra
                else range(sources)
            )
            del posteriors
            if talkers is None:
                break
            model = SpatialModel(
                mixture.whitening, scms, talkers, mixture.frequencies, self.adaptation
            )
        return replace(model, refiner=self.refiner)

    def _fit_tonal(
        self,
        excerpts: Spectra,
        mixture: Mixture,
        sources: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Ensemble:
        members, starts = [], self.ensemble_starts_hz
        for done, start in enumerate(starts):
            aligner = self.aligner or Search((start,))
            scms, posteriors = self.clustering(
                mixture, sources, aligner, rng, part(progress, done, len(starts))
            )
            if not done:
                first = posteriors
            scms = np.ascontiguousarray(scms[:, matching_permutation(first, posteriors, excerpts)])
            del posteriors
            known = mixture.whitening, scms, range(sources), mixture.frequencies
            members.append(SpatialModel(*known, self.adaptation, mask=self.mask))
        return Ensemble(members)
