"""What `spatial` learns from a recording, and how it separates a block with that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from unmingle.base.progress import Progress, between, unreported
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
from unmingle.separation.methods.spatial import tying
from unmingle.separation.methods.spatial.cacgmm import posteriors
from unmingle.separation.methods.spatial.full_rank import FullRank
from unmingle.separation.methods.spatial.newcomer import find_newcomer
from unmingle.separation.methods.spatial.scms import Shapes, at_microphones
from unmingle.separation.methods.spatial.tonal import SecondOpinion

_TIED_STEPS = 3
_ROUNDS = 8
_STEPS_A_ROUND = 5

Refiner: TypeAlias = Callable[[FullRank, Columns, Frequencies, Progress], Images]
"""Makes better images from a block's model than its own Wiener filter does."""


@dataclass(frozen=True)
class SpatialModel:
    """Each place from which a source sounds is one full covariance in each bin."""

    whitening: Whitening
    shapes: Shapes
    owners: Sequence[int]
    """For each of those places, its source."""
    frequencies: Frequencies
    second_opinion: SecondOpinion | None = None
    refiner: Refiner | None = None
    diagnostics: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def covariances(self) -> Covariances:
        """Of each source's first place."""
        return at_microphones(self._first_shapes, self.whitening)

    @cached_property
    def columns(self) -> Columns:
        """Asking for these keeps no covariances, which are far larger."""
        return principal_columns(at_microphones(self._first_shapes, self.whitening))

    @property
    def _first_shapes(self) -> Shapes:
        return self.shapes[:, np.unique(self.owners, return_index=True)[1]]

    def apply(self, block: Spectra, *, progress: Progress = unreported) -> Images:
        model = self
        if newcomer := find_newcomer(block, self.whitening, self.shapes, self.frequencies):
            owners = [*self.owners, self.owners[newcomer.nearest]]
            model = replace(self, shapes=newcomer.shapes, owners=owners)
        backward, refiner = self.whitening.backward, self.refiner
        fitted = model.adapt(block, between(progress, 0, 0.3) if refiner else progress)
        if refiner and max(model.owners) > 0:  # A lone source gets all, whatever its places get.
            images = refiner(fitted, backward, self.frequencies, between(progress, 0.3, 1))
            images = checked_images("refiner", refiner, images, len(model.owners), block.shape)
        else:
            images = fitted.images(backward)
        images = model.by_source(images)
        if self.second_opinion:
            self.second_opinion.blend(images, block, fitted.spectra)
        return images

    def adapt(self, block: Spectra, progress: Progress = unreported) -> FullRank:
        """The full-rank model of this block, started from the recording's shapes."""
        spectra = self.whitening(block)
        shares = posteriors(spectra, self.shapes, None)
        for _ in range(_TIED_STEPS):
            shares = posteriors(spectra, self.shapes, tying.priors(shares, self.frequencies))
        model = FullRank.started(spectra, self.shapes, shares)
        for done in range(1, _ROUNDS + 1):
            for _ in range(_STEPS_A_ROUND):
                model.step()
            priors = tying.priors(model.shares(), self.frequencies, floor=1e-3)
            if done < _ROUNDS:
                model.lean_towards(priors)
            progress("separating", done / _ROUNDS)
        model.hedge(priors)
        model.smooth()
        return model

    def by_source(self, images: Images) -> Images:
        """The images of each source's places, added up."""
        if list(self.owners) == list(range(len(self.owners))):
            return images
        summed = np.zeros((len(images), max(self.owners) + 1, *images.shape[2:]), np.complex64)
        for place, owner in enumerate(self.owners):
            summed[:, owner] += images[:, place]
        return summed
