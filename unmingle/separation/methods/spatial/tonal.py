"""A second opinion for sustained notes, which defeat clustering bin by bin.

A note holds its bin alone, so the bin's clusters split one instrument, and instruments that play in
time give the aligner nothing to tell them by. Here a source's covariance is instead smooth over
frequency, once its delay is taken out, and a whole neighbourhood of points votes on who owns it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from unmingle.dsp.arrays import TINY, Frequencies, Images, Spectra, power
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.spatial.cacgmm import posteriors
from unmingle.separation.methods.spatial.scms import Shapes
from unmingle.separation.methods.spatial.smoothing import over_bins, smooth_shapes

_SUSTAINED = 0.32
"""Halfway between the development set's most sustained speech and its least sustained music."""
_WEIGHT = 0.6
_VOTING_FRAMES = 21
_VOTES = 6


@dataclass(frozen=True)
class SecondOpinion:
    smooth_shapes: Shapes
    frequencies: Frequencies

    @classmethod
    def of(cls, shapes: Shapes, whitening: Whitening, frequencies: Frequencies) -> Self:
        return cls(smooth_shapes(shapes, whitening, frequencies), frequencies)

    def blend(self, images: Images, block: Spectra, whitened: Spectra) -> None:
        """Move `images` towards a mask in which the louder points nearby are a point's prior."""
        magnitudes = np.sqrt(power(block).sum(axis=1, keepdims=True))
        shares = posteriors(whitened, self.smooth_shapes, None)
        for _ in range(_VOTES):
            votes = over_bins(shares * magnitudes, self.frequencies)
            votes = np.abs(ndimage.uniform_filter1d(votes, _VOTING_FRAMES)) + 1e-9
            priors = votes / votes.sum(axis=1, keepdims=True) + 0.003
            shares = posteriors(whitened, self.smooth_shapes, priors)
        for image, share in zip(images.swapaxes(0, 1), shares.swapaxes(0, 1), strict=True):
            image += _WEIGHT * (share[:, None] * block - image)


def is_sustained(spectra: Spectra, frequencies: Frequencies) -> bool:
    return sustain(spectra, frequencies) > _SUSTAINED


def sustain(spectra: Spectra, frequencies: Frequencies) -> float:
    """How much of the spectrum's fine structure is still there four frames later, up to 1."""
    low, high = np.count_nonzero(frequencies <= 40), np.count_nonzero(frequencies < 8000)
    powers = power(spectra[low:high]).sum(axis=1)
    if not powers.size:
        return 0.0
    outline = np.abs(ndimage.uniform_filter1d(powers, 33, axis=0))
    detail = np.log(powers / (outline + TINY) + 0.1)
    detail -= detail.mean(axis=0)
    weighted = np.sqrt(powers[:, 4:]) * detail[:, 4:]
    return float((weighted * detail[:, :-4]).sum() / (abs((weighted * detail[:, 4:]).sum()) + TINY))
