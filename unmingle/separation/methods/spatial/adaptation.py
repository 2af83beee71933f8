"""Fits the full-rank model to one block, starting from the whole recording's SCMs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import Frequencies, Powers, Spectra
from unmingle.separation.methods.spatial.cacgmm import Cacgmm
from unmingle.separation.methods.spatial.classes import Classes
from unmingle.separation.methods.spatial.full_rank import FullRank, Smoothing
from unmingle.separation.methods.spatial.tying import Tying


@dataclass(frozen=True)
class Adaptation:
    """Rounds of EM. After each, the other bins say which sources are active at each point."""

    tied_steps: int = 3
    """Of the cACGMM's posteriors, from which the variances start."""
    start_floor: float = 0.02
    """Added to each of those, since EM is slow to raise a variance from nothing."""
    rounds: int = 8
    steps: Sequence[bool] = (True,) * 5
    """Those of a round: whether each changes the SCMs, beside the variances."""
    prior_frames: float = 0
    """The weight of the whole recording's SCMs against the block's frames."""
    smoothing: Smoothing = (0.3, 0.2)
    """Unsmoothed, a variance overfits its point."""
    inactive: float = 0.2
    """A source is inactive at a point if its prior is under this share of the likeliest one's."""
    suppression: float = 0.45
    """The exponent by which its variance then follows its prior down."""
    end_floor: float = 0.06
    """The share of each point that goes by the priors at last, since EM is too sure."""
    tying: Tying = field(default_factory=Tying)

    def __call__(
        self,
        spectra: Spectra,
        classes: Classes,
        frequencies: Frequencies,
        progress: Progress = unreported,
    ) -> FullRank:
        posteriors = self._posteriors(spectra, classes, frequencies)
        model = classes.model(spectra, posteriors, self.start_floor, self.prior_frames)
        model.step()
        for done in range(1, self.rounds + 1):
            model.step(self.smoothing, self.steps)
            priors = self.tying.priors(model.variance_shares(), frequencies, floor=1e-3)
            if done < self.rounds:
                model.suppress_inactive(priors, self.inactive, self.suppression)
            else:
                model.floor_variances(priors, self.end_floor)
            progress(Stage.SEPARATING, done / self.rounds)
        model.smooth(self.smoothing)
        return model

    def _posteriors(self, spectra: Spectra, classes: Classes, frequencies: Frequencies) -> Powers:
        posteriors = classes.posteriors(spectra)
        for _ in range(self.tied_steps):
            priors = self.tying.priors(posteriors, frequencies)
            priors *= classes.sounding
            posteriors = Cacgmm(classes.scms).predict(spectra, priors)
        return posteriors
