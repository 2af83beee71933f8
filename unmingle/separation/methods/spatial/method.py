"""The `spatial` method: what it fits to talkers who take turns, to a crowd, and to tonal sound."""

from dataclasses import dataclass, field, replace

import numpy as np

from unmingle.base.progress import Progress, Stage, held, part, unreported
from unmingle.base.spans import Flags
from unmingle.dsp.arrays import Spectra
from unmingle.dsp.kernels.lanes import padded
from unmingle.dsp.whitening import Mixture
from unmingle.separation.excerpts import Excerpts
from unmingle.separation.methods.spatial.adaptation import Adaptation
from unmingle.separation.methods.spatial.clustering import Clustering
from unmingle.separation.methods.spatial.ensemble import Ensemble, matching_permutation
from unmingle.separation.methods.spatial.gates import CrowdGating, Gating, lulls, pauses
from unmingle.separation.methods.spatial.highs import Highs
from unmingle.separation.methods.spatial.listening import Listener
from unmingle.separation.methods.spatial.model import Refiner, SpatialModel
from unmingle.separation.methods.spatial.noise import Noise, noise_cluster
from unmingle.separation.methods.spatial.solos import Solos
from unmingle.separation.methods.spatial.spec import component_count
from unmingle.separation.methods.spatial.tonal import SmoothScmMask, is_tonal
from unmingle.separation.permutation.search import Search
from unmingle.separation.stages import Aligner
from unmingle.separation.talkers.found import Talkers

_FEWEST_FRAMES = 32


@dataclass(frozen=True)
class Spatial:
    """Learn each position's SCMs from solos or from the bins, and adapt them to each block."""

    aligner: Aligner | None = None
    """Used instead of `Search`."""
    refiner: Refiner | None = None
    """It is given speech, and sounds that change as quickly; never tonal ones."""
    clustering: Clustering = field(default_factory=Clustering)
    adaptation: Adaptation = field(default_factory=Adaptation)
    solos: Solos = field(default_factory=Solos)
    gated_adaptation: Adaptation = field(
        default_factory=lambda: Adaptation(
            tied_steps=1, rounds=4, steps=(False, True) * 2, prior_frames=10
        )
    )
    """With SCMs from solos and few classes in each frame, fewer steps are needed."""
    highs: Highs = field(default_factory=Highs)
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
        excerpts: Excerpts,
        talkers: Talkers,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> SpatialModel | Ensemble:
        components = component_count(excerpts.rank, talkers.present)
        mixture = Mixture.whitened(excerpts.spectra, excerpts.frequencies, components)
        if talkers.start != "bins":
            return self._fit_turns(excerpts, mixture, talkers, progress)
        if is_tonal(excerpts.spectra, excerpts.frequencies):
            return self._fit_tonal(excerpts.spectra, mixture, talkers.present, rng, progress)
        quiet = lulls(talkers, excerpts.stft.times(excerpts.frames))
        return self._fit_crowd(mixture, talkers, quiet, rng, progress)

    def _fit_turns(
        self, excerpts: Excerpts, mixture: Mixture, talkers: Talkers, progress: Progress
    ) -> SpatialModel:
        whitening, frequencies = mixture.whitening, mixture.frequencies
        noise = Noise.fit(mixture.spectra, pauses(talkers, excerpts.stft.times(excerpts.frames)))
        scms = self.solos(excerpts, talkers, whitening, noise, progress)
        return SpatialModel(
            whitening,
            scms,
            talkers.talker_of_position,
            frequencies,
            self.gated_adaptation,
            Gating(talkers, Listener.of(scms, noise, frequencies)),
            noise,
            refiner=self.refiner,
            highs=self.highs,
        )

    def _fit_crowd(
        self,
        mixture: Mixture,
        talkers: Talkers,
        lull: Flags,
        rng: np.random.Generator,
        progress: Progress,
    ) -> SpatialModel:
        """The frames in a `lull` show the noise, and nothing of the talkers.

        Noise may take a talker's cluster, so it is offered one of its own.
        """
        aligner, count, alone = self.aligner or Search(), talkers.present, None
        if _FEWEST_FRAMES <= np.count_nonzero(lull) <= len(lull) - _FEWEST_FRAMES:
            alone = Noise.fit(mixture.spectra, lull)
            mixture = replace(mixture, spectra=padded(mixture.spectra.compress(~lull, axis=2)))
        scms = self.clustering(mixture, count, aligner, rng, progress)[0]
        if noise := Noise.under(mixture.spectra, scms, spoken=talkers.spoken):
            more = self.clustering(mixture, count + 1, aligner, rng, held(progress, Stage.TYING, 1))
            if (noisy := noise_cluster(mixture, more[1])) is not None:
                scms = np.ascontiguousarray(np.delete(more[0], noisy, axis=1))
        return SpatialModel(
            mixture.whitening,
            scms,
            range(count),
            mixture.frequencies,
            self.adaptation,
            gating=CrowdGating(talkers) if alone else None,
            noise=alone or noise,
            refiner=self.refiner,
            highs=self.highs if talkers.spoken else None,
        )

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
