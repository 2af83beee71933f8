"""The stretches of a block that the passes work on. Most of a conversation needs none."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY, Images, energies
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.spatial.cacgmm import Cacgmm
from unmingle.separation.methods.spatial.full_rank import FullRank

Planes = NDArray[np.float32]
"""(numbers a point, tracks, bins, frames)"""
Tracks = NDArray[np.intp]
"""Their numbers, in order."""

_RIVAL, _NEARBY_FRAMES = 0.004, 17
"""A track is heard in a frame if it has this share of the loudest one's energy nearby."""


@dataclass(frozen=True)
class Piece:
    """Its images have all of the band's bins, though the sound may stop short of the top."""

    model: FullRank
    whitening: Whitening
    band: Band
    tracks: Tracks
    """The block's numbers for those that sound here."""
    first_talker: int
    """1 if the first of those is the background, else 0."""

    @classmethod
    def of(cls, block: FullRank, whitening: Whitening, band: Band, frames: slice) -> Self:
        tracks = np.unique(block.track_of_class[block.sounding[:, frames].any(axis=1)])
        model, whitening = block.part(band.bins, frames), whitening.below(band.bins)
        return cls(model, whitening, band, tracks, block.first_talker)

    @property
    def bins(self) -> int:
        """Those that hold sound."""
        return len(self.model.scms)

    @property
    def sounding(self) -> Flags:
        """(tracks, frames)"""
        return self.model.by_track(self.model.sounding) > 0

    def images(self, means: Images | None = None) -> Images:
        """The Wiener filter's. Given each track's mean, it shares out what they leave."""
        if means is None:
            return self.padded(self.model.images(self.whitening.backward))
        rest = self.model.spectra - self.whitening(means[: self.bins].sum(axis=1))
        images = replace(self.model, spectra=rest).images(self.whitening.backward)
        images += means[: self.bins]
        return self.padded(images)

    def audible(self, images: Images) -> tuple[Tracks, Tracks]:
        """The tracks that are heard at some time in these images, and the talkers among them."""
        tracks = np.flatnonzero(heard(images).any(axis=1))
        return tracks, tracks[tracks >= self.first_talker]

    def cues(self, talkers: Tracks) -> Planes:
        """Each one's share of the variance, the share of that which the spectra leave unknown,
        and their posterior by a point's direction alone."""
        model, tiny = self.model, np.float32(TINY)
        variances, unknown = model.uncertainties(self.whitening.backward)
        priors = np.tile(model.sounding, (self.bins, 1, 1))
        by_direction = model.by_track(Cacgmm(model.scms).predict(model.spectra, priors))
        cues = np.zeros((3, len(talkers), self.band.bins, priors.shape[2]), np.float32)
        filled, own = cues.swapaxes(1, 2)[:, : self.bins], variances[:, talkers]
        np.divide(own, variances.sum(axis=1, keepdims=True) + tiny, filled[0])
        np.divide(unknown[:, talkers], own + tiny, filled[1])
        filled[2] = by_direction[:, talkers]
        return cues

    def padded(self, values: Images) -> Images:
        missing = self.band.bins - len(values)
        return np.pad(values, [(0, missing), *[(0, 0)] * (values.ndim - 1)]) if missing else values


def heard(images: Images) -> Flags:
    """(tracks, frames): which are loud enough to matter."""
    own = energies(images)
    return np.asarray(own > _RIVAL * ndimage.maximum_filter1d(own.max(axis=0), _NEARBY_FRAMES))


def planes_of(images: Images, talkers: int) -> Planes:
    """The channels' real parts, and then their imaginary ones. The background comes before the
    talkers, and is silent if the images have none."""
    bins, tracks, channels, frames = images.shape
    planes = np.empty((2, channels, talkers + 1, bins, frames), np.float32)
    turned = images.transpose(2, 1, 0, 3)
    planes[:, :, :-tracks] = 0
    planes[0, :, -tracks:], planes[1, :, -tracks:] = turned.real, turned.imag
    return planes.reshape(-1, talkers + 1, bins, frames)


def images_of(planes: Planes, tracks: int) -> Images:
    """Undoes `planes_of`."""
    real, imag = np.split(planes[:, -tracks:].transpose(2, 1, 0, 3), 2, axis=2)
    images = np.empty(real.shape, np.complex64)
    images.real, images.imag = real, imag
    return images
