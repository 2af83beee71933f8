"""What `spatial` learns from a recording, and how it separates a block with that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from unmingle.base.progress import Progress, part, unreported
from unmingle.dsp.arrays import (
    Columns,
    Covariances,
    Frequencies,
    Images,
    Spectra,
    principal_columns,
)
from unmingle.dsp.whitening import Whitening
from unmingle.separation.checks import checked_images
from unmingle.separation.method import BlockResult, Model
from unmingle.separation.methods.spatial.adaptation import Adaptation
from unmingle.separation.methods.spatial.full_rank import FullRank
from unmingle.separation.methods.spatial.newcomer import find_newcomer
from unmingle.separation.methods.spatial.scms import Scms, at_microphones
from unmingle.separation.methods.spatial.smoothing import smooth_scms
from unmingle.separation.methods.spatial.tonal import SmoothScmMask

Refiner: TypeAlias = Callable[[FullRank, Columns, Frequencies, Progress], Images]
"""Makes better images from a block's model than its own Wiener filter does."""


@dataclass(frozen=True)
class SpatialModel(Model):
    """Each position from which a talker sounds has one SCM in each bin."""

    whitening: Whitening
    scms: Scms
    talker_of_position: Sequence[int]
    frequencies: Frequencies
    adaptation: Adaptation = field(default_factory=Adaptation)
    mask: SmoothScmMask | None = None
    refiner: Refiner | None = None

    @cached_property
    def covariances(self) -> Covariances:
        """Of each talker's first position."""
        return at_microphones(self._first_scms, self.whitening)

    @cached_property
    def columns(self) -> Columns:
        """Asking for these keeps no covariances, which are far larger."""
        return principal_columns(at_microphones(self._first_scms, self.whitening))

    def apply(
        self, block: Spectra, state: object = None, *, progress: Progress = unreported
    ) -> BlockResult:
        model, talkers = self, self.talker_of_position
        if newcomer := find_newcomer(block, self.whitening, self.scms, self.frequencies):
            talkers = [*talkers, talkers[newcomer.nearest]]
            model = replace(self, scms=newcomer.scms, talker_of_position=talkers)
        # A lone talker gets all, whatever its positions get.
        backward, refiner = self.whitening.backward, self.refiner if max(talkers) else None
        passes = 3 if refiner else 1
        fitted = model.adapt(block, part(progress, 0, passes))
        if refiner:
            images = refiner(fitted, backward, self.frequencies, part(progress, 1, passes, size=2))
            images = checked_images("refiner", refiner, images, len(talkers), block.shape)
        else:
            images = fitted.images(backward)
        images = _by_talker(images, talkers)
        if self.mask:
            self.mask.blend(images, block, fitted.spectra, self._smooth_scms, self.frequencies)
        return BlockResult(images)

    def adapt(self, block: Spectra, progress: Progress = unreported) -> FullRank:
        """The full-rank model of this block."""
        return self.adaptation(self.whitening(block), self.scms, self.frequencies, progress)

    @property
    def _first_scms(self) -> Scms:
        return self.scms[:, np.unique(self.talker_of_position, return_index=True)[1]]

    @cached_property
    def _smooth_scms(self) -> Scms:
        return smooth_scms(self.scms, self.whitening, self.frequencies)


def _by_talker(images: Images, talker_of_position: Sequence[int]) -> Images:
    """The images of each talker's positions, added up."""
    if list(talker_of_position) == list(range(len(talker_of_position))):
        return images
    summed = np.zeros((len(images), max(talker_of_position) + 1, *images.shape[2:]), np.complex64)
    for position, talker in enumerate(talker_of_position):
        summed[:, talker] += images[:, position]
    return summed
