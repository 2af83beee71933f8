"""A second look at who sounds in a block, with the SCMs that were learned.

They show a murmur or a faint talker under a loud one, which the survey misses. This is the cACGMM
with fixed SCMs and a weight for each frame, as in guided source separation (Boeddeker and others,
2018), on a third of the bins that hold most of speech.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import softmax

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY, Frequencies, Spectra, total_power
from unmingle.dsp.kernels.hermitian import LOADING
from unmingle.separation.methods.spatial.noise import Levels, Noise
from unmingle.separation.methods.spatial.scms import Scms

_LOW_HZ, _TOP_HZ = 120, 4000
_STEPS = 8
_ABOVE_NOISE = 4
"""A point has no weight unless its power is so many times the noise's."""
_LEAST_MASS = 0.05
"""Shares are shrunk as if this share of the bins came from nowhere."""


@dataclass(frozen=True)
class Listener:
    bins: NDArray[np.intp]
    precisions: NDArray[np.complex64]
    """(bins, classes, components squared): the inverse SCMs, scaled to a determinant of 1."""
    noise: Levels

    @classmethod
    def of(cls, scms: Scms, noise: Noise, frequencies: Frequencies) -> Self:
        bins = np.flatnonzero((frequencies >= _LOW_HZ) & (frequencies < _TOP_HZ))[::3]
        classes = np.concatenate([scms[bins], noise.scms[bins]], axis=1).astype(np.complex128)
        classes += LOADING * np.eye(size := classes.shape[2])
        scales = np.exp(np.linalg.slogdet(classes).logabsdet / size)[..., None, None]
        precisions = (np.linalg.inv(classes) * scales).reshape(*classes.shape[:2], size**2)
        return cls(bins, precisions.astype(np.complex64), (noise.floor * noise.unsteadiness)[bins])

    def shares(self, spectra: Spectra, tenure: Flags) -> NDArray[np.float32]:
        """(positions, frames): how much of each frame's sound comes from each, in its tenure."""
        z = spectra[self.bins]
        (bins, size, frames), powers = z.shape, total_power(z) + np.float32(TINY)
        z /= np.sqrt(powers)[:, None]
        outer = (z.conj()[:, :, None] * z[:, None]).reshape(bins, size**2, frames)
        forms = np.maximum((self.precisions @ outer).real, 1e-8)
        likelihoods = softmax(-size * np.log(forms), axis=1) + np.float32(1e-12)
        weights = np.maximum(1 - _ABOVE_NOISE * self.noise[:, None] / powers, 0)
        priors = np.ones(likelihoods.shape[1:], np.float32)
        likelihoods[:, :-1] *= tenure
        for _ in range(_STEPS):
            evidence = np.einsum("fnt,nt->ft", likelihoods, priors)
            priors *= np.einsum("fnt,ft->nt", likelihoods, weights / evidence)
            priors /= weights.sum(axis=0) + _LEAST_MASS * (bins + 1)
            priors = np.abs(ndimage.uniform_filter1d(priors, 3)) + np.float32(1e-4)
        return priors[:-1]
