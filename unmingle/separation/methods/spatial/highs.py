"""Separates speech above 8 kHz, where it has little energy, with a few steps of EM.

A sibilant fills the bins above and below at once, so the images below tell who sounds in a frame.
"""

from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import TINY, Columns, Frequencies, Images, Spectra, energies
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.spatial.classes import Classes
from unmingle.separation.methods.spatial.full_rank import FullRank, Smoothing

_BINS_AT_ONCE = 128
"""They stay in the cache through all steps."""


@dataclass(frozen=True)
class Highs:
    lowest_hz: float = 8300
    """A little above the refiner's band, whose top is rounded to whole groups of bins."""
    start_floor: float = 0.02
    prior_frames: float = 10
    smoothing: Smoothing = (0.3, 0.2)
    guidance: float = 0.3
    """The weight of a track's course in time in the top quarter below, against its own above."""

    def first_bin(self, frequencies: Frequencies) -> int:
        return int(np.searchsorted(frequencies, self.lowest_hz))

    def extended(
        self, below: Images, spectra: Spectra, classes: Classes, backward: Columns
    ) -> Images:
        """The images `below`, and those of the block's other bins. `spectra` are whitened."""
        if (first := len(below)) == len(spectra):
            return below
        images = np.zeros((len(spectra), *below.shape[1:]), np.complex64)
        images[:first], top = below, energies(below[first * 3 // 4 :])
        courses = np.log(top + 1e-4 * top.sum(axis=0) + np.float32(TINY))[classes.track_of_class]

        def separate(group: slice) -> None:
            bins = slice(first + group.start, first + group.stop)
            model = self._fitted(spectra[bins], classes.within(bins))
            model.follow(courses, self.guidance)
            model.add_images(backward[bins], images[bins])

        in_blocks(separate, len(spectra) - first, _BINS_AT_ONCE)
        return images

    def _fitted(self, spectra: Spectra, classes: Classes) -> FullRank:
        posteriors = classes.posteriors(spectra)
        model = classes.model(spectra, posteriors, self.start_floor, self.prior_frames)
        model.step(scms=[False])
        model.step(self.smoothing, scms=[True, False])
        model.smooth(self.smoothing)
        return model
