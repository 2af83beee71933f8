"""A mask for tonal sound, whose held notes defeat clustering bin by bin.

A note holds its bin alone, so the bin's clusters split one instrument, and instruments that play in
time give the aligner nothing to tell them by. Here a source's SCM is instead smooth over
frequency, once its TDOAs are taken out, and a whole neighbourhood of points votes on who owns it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from unmingle.dsp.arrays import TINY, Frequencies, Images, Spectra, power, total_power
from unmingle.separation.methods.spatial.cacgmm import Cacgmm
from unmingle.separation.methods.spatial.scms import Scms
from unmingle.separation.methods.spatial.smoothing import over_bins

_TONAL = 0.32
"""Halfway between the development set's most tonal speech and its least tonal music."""


@dataclass(frozen=True)
class SmoothScmMask:
    weight: float = 0.6
    voting_frames: int = 21
    votes: int = 6

    def blend(
        self,
        images: Images,
        block: Spectra,
        whitened: Spectra,
        smooth_scms: Scms,
        frequencies: Frequencies,
    ) -> None:
        """Move `images` towards a mask in which the louder points nearby are a point's prior."""
        magnitudes = np.sqrt(power(block).sum(axis=1, keepdims=True))
        cacgmm = Cacgmm(smooth_scms)
        posteriors = cacgmm.predict(whitened)
        for _ in range(self.votes):
            votes = over_bins(posteriors * magnitudes, frequencies)
            votes = np.abs(ndimage.uniform_filter1d(votes, self.voting_frames)) + 1e-9
            posteriors = cacgmm.predict(whitened, votes / votes.sum(axis=1, keepdims=True) + 0.003)
        for image, mask in zip(images.swapaxes(0, 1), posteriors.swapaxes(0, 1), strict=True):
            image += self.weight * (mask[:, None] * block - image)


def is_tonal(spectra: Spectra, frequencies: Frequencies) -> bool:
    return tonality(spectra, frequencies) > _TONAL


def tonality(spectra: Spectra, frequencies: Frequencies) -> float:
    """How much of the spectrum's fine structure is still there four frames later, up to 1."""
    low, high = np.count_nonzero(frequencies <= 40), np.count_nonzero(frequencies < 8000)
    powers = total_power(spectra[low:high])
    if not powers.size:
        return 0.0
    outline = np.abs(ndimage.uniform_filter1d(powers, 33, axis=0))
    detail = np.log(powers / (outline + TINY) + 0.1)
    detail -= detail.mean(axis=0)
    weighted = np.sqrt(powers[:, 4:]) * detail[:, 4:]
    return float((weighted * detail[:, :-4]).sum() / (abs((weighted * detail[:, 4:]).sum()) + TINY))
