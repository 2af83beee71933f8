"""Finds each source's SCMs: cluster each bin by direction, align the permutations, tie the bins."""

from dataclasses import dataclass, field

import numpy as np

from unmingle.base.progress import Progress, Stage, part
from unmingle.dsp.arrays import Powers
from unmingle.dsp.whitening import Mixture
from unmingle.separation.checks import align
from unmingle.separation.methods.papers.columns.ssdc import Ssdc
from unmingle.separation.methods.spatial.cacgmm import Cacgmm, weighted_scms
from unmingle.separation.methods.spatial.scms import Scms, at_microphones, scms_around
from unmingle.separation.methods.spatial.tying import Tying
from unmingle.separation.stages import Aligner, Cues


@dataclass(frozen=True)
class Clustering:
    components: int = 3
    """In more dimensions than this, a cACGMM has so many parameters that it splits one source."""
    free_steps: int = 10
    tied_steps: int = 4
    tying: Tying = field(default_factory=Tying)

    def __call__(
        self,
        mixture: Mixture,
        sources: int,
        aligner: Aligner,
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Scms, Powers]:
        """Each source's SCMs, and its posteriors."""
        strongest = mixture.strongest(min(self.components, max(2, sources)))
        posteriors = self._aligned_posteriors(
            strongest, sources, aligner, rng, part(progress, 0, 4, size=3)
        )
        model = Cacgmm(weighted_scms(strongest.spectra, posteriors))
        for done in range(1, self.tied_steps + 1):
            priors = self.tying.priors(posteriors, mixture.frequencies)
            model, posteriors = model.fit(strongest.spectra, priors)
            del priors
            part(progress, 3, 4)(Stage.TYING, done / self.tied_steps)
        if strongest.spectra.shape != mixture.spectra.shape:
            model = Cacgmm(weighted_scms(mixture.spectra, posteriors))
            priors = self.tying.priors(posteriors, mixture.frequencies)
            model, posteriors = model.fit(mixture.spectra, priors)
        return model.scms, posteriors

    def _aligned_posteriors(
        self,
        mixture: Mixture,
        sources: int,
        aligner: Aligner,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Powers:
        few_frames = min(8 * sources / mixture.spectra.shape[2], 1)
        start = Ssdc(kept=max(Ssdc.kept, few_frames))(
            mixture, sources, rng=rng, progress=part(progress, 0, 3)
        )
        model, posteriors = Cacgmm(scms_around(start.columns)).fit(
            mixture.spectra, None, self.free_steps, part(progress, 1, 3)
        )
        cues = Cues(posteriors, at_microphones(model.scms, mixture.whitening), mixture.frequencies)
        permutations = align(aligner, cues, rng, part(progress, 2, 3))
        return self.tying.consensus(posteriors, permutations, mixture.frequencies)
