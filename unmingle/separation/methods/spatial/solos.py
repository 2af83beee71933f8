"""Learns each position's SCMs from the frames in which it sounds most nearly alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage
from unmingle.dsp.arrays import TINY, Spectra, total_power
from unmingle.dsp.whitening import Whitening
from unmingle.separation.excerpts import Excerpts
from unmingle.separation.methods.spatial.cacgmm import weighted_scms
from unmingle.separation.methods.spatial.full_rank import FullRank
from unmingle.separation.methods.spatial.noise import Noise
from unmingle.separation.methods.spatial.scms import Scms
from unmingle.separation.talkers.found import BACKGROUND, Talkers


@dataclass(frozen=True)
class Solos:
    most_frames: int = 128
    clear: float = 0.5
    """A frame is taken if the position leads in it by so much of its usual lead."""
    steps: int = 4
    pooled_frames: float = 30
    """A position's SCMs lean towards its talker's mean, as if that had so many frames."""

    def __call__(
        self,
        excerpts: Excerpts,
        talkers: Talkers,
        whitening: Whitening,
        noise: Noise,
        progress: Progress,
    ) -> Scms:
        cells, scms, counts = talkers.cells(excerpts.all_times), [], []
        everyone = talkers.shares.sum(axis=0)
        for done, own in enumerate(talkers.shares, 1):
            leads = (own / (1 + 8 * (everyone - own)))[cells]
            frames = np.argsort(-leads, kind="stable")[: self.most_frames]
            frames = frames[leads[frames] >= self.clear * leads[frames[:16]].mean()]
            scms.append(self._against_noise(whitening(excerpts.at(np.sort(frames))), noise))
            counts.append(len(frames))
            progress(Stage.ESTIMATING_MIXING, done / len(talkers.shares))
        weights = self._pooling(np.array(talkers.talker_of_position), np.array(counts))
        return np.ascontiguousarray(np.einsum("nk,kfij->fnij", weights, np.array(scms)[:, :, 0]))

    def _pooling(self, whose: NDArray[np.intp], counts: NDArray[np.intp]) -> NDArray[np.float32]:
        """(positions, positions): the weight of each one's SCMs in those of each."""
        siblings = (whose[:, None] == whose) * (whose != BACKGROUND) * counts
        means = siblings / siblings.sum(axis=1, keepdims=True).clip(1)
        weights = np.diag(counts) + self.pooled_frames * means
        return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)

    def _against_noise(self, spectra: Spectra, noise: Noise) -> Scms:
        """By the full-rank model of one position and the background."""
        bounds = noise.around(noise.floor)
        noisy = np.minimum(bounds.most[:, None] / (total_power(spectra) + TINY), 1)
        posteriors = np.stack([1 - noisy, noisy], axis=1)
        scms = np.concatenate([weighted_scms(spectra, posteriors[:, :1] + 1e-3), noise.scms], 1)
        model = FullRank.from_posteriors(spectra, scms, posteriors, 0.02, bounds=bounds)
        model.step()
        for _ in range(self.steps):
            model.scms[:, 1:] = noise.scms
            model.step((0.3, 0.2))
        return model.scms[:, :1]
