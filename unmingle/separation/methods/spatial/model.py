"""What `spatial` learns from a recording, and how it separates a block with that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias, cast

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
from unmingle.schema.metrics import Start
from unmingle.separation.checks import checked_images
from unmingle.separation.method import BlockResult, Model
from unmingle.separation.methods.spatial.adaptation import Adaptation
from unmingle.separation.methods.spatial.classes import Classes
from unmingle.separation.methods.spatial.full_rank import FullRank
from unmingle.separation.methods.spatial.gates import CrowdGating, Gating, Opening
from unmingle.separation.methods.spatial.highs import Highs
from unmingle.separation.methods.spatial.noise import Noise
from unmingle.separation.methods.spatial.scms import Scms, at_microphones
from unmingle.separation.methods.spatial.smoothing import smooth_scms
from unmingle.separation.methods.spatial.tonal import SmoothScmMask
from unmingle.separation.talkers.found import BACKGROUND, Times

Refiner: TypeAlias = Callable[[FullRank, Whitening, Frequencies, Progress], Images]
"""Makes better images of the tracks from a block's model than its own Wiener filter does."""


@dataclass(frozen=True)
class SpatialModel(Model):
    """Each position from which a talker or a noise sounds has one SCM in each bin."""

    whitening: Whitening
    scms: Scms
    talker_of_position: Sequence[int]
    """A talker's first position is their main one."""
    frequencies: Frequencies
    adaptation: Adaptation = field(default_factory=Adaptation)
    gating: Gating | CrowdGating | None = None
    """With none, every position may sound at any time."""
    noise: Noise | None = None
    mask: SmoothScmMask | None = None
    refiner: Refiner | None = None
    highs: Highs | None = None
    """With none, every bin is fitted in full."""
    has_background: bool = True

    @property
    def has_noise(self) -> bool:
        return self.noise is not None

    @property
    def start(self) -> Start:
        return self.gating.talkers.start if self.gating else "bins"

    @property
    def refined(self) -> bool:
        return self.refiner is not None

    @cached_property
    def covariances(self) -> Covariances:
        """Of each talker's main position."""
        return at_microphones(self._main_scms, self.whitening)

    @cached_property
    def columns(self) -> Columns:
        """Asking for these keeps no covariances, which are far larger."""
        return principal_columns(at_microphones(self._main_scms, self.whitening))

    def apply(
        self, block: Spectra, times: Times, state: object = None, *, progress: Progress = unreported
    ) -> BlockResult:
        spectra = self.whitening(block)
        classes, state = self.classes(spectra, times, state)
        if len(classes.tracks) == 1:
            return BlockResult(block[:, None].copy(), classes.tracks, state)
        low = slice(self.highs and self.highs.first_bin(self.frequencies))
        images = self._images(block[low], spectra[low], classes.within(low), progress)
        if self.highs:
            images = self.highs.extended(images, spectra, classes, self.whitening.backward)
        return BlockResult(images, classes.tracks, state)

    def classes(
        self, spectra: Spectra, times: Times, state: object = None
    ) -> tuple[Classes, object]:
        """Those that sound in a block of whitened spectra, and the next state."""
        opening = self.gating.at(spectra, times, cast(Times, state)) if self.gating else None
        return self._classes(spectra, opening), opening and opening.last_heard

    def adapt(self, block: Spectra) -> FullRank:
        """The full-rank model of a block in which every position may sound."""
        spectra = self.whitening(block)
        return self.adaptation(spectra, self._classes(spectra, None), self.frequencies)

    def _images(
        self, block: Spectra, spectra: Spectra, classes: Classes, progress: Progress
    ) -> Images:
        """Of the lowest bins, given as they came and whitened."""
        whitening, frequencies = self.whitening.below(len(block)), self.frequencies[: len(block)]
        parts = 3 if self.refiner else 1
        fitted = self.adaptation(spectra, classes, frequencies, part(progress, 0, parts))
        if refiner := self.refiner:
            images = refiner(fitted, whitening, frequencies, part(progress, 1, parts, size=2))
            return checked_images("refiner", refiner, images, fitted.tracks, block.shape)
        images = fitted.images(whitening.backward)
        if self.mask:
            self.mask.blend(images, block, spectra, self._smooth_scms, frequencies)
        return images

    def _classes(self, spectra: Spectra, opening: Opening | None) -> Classes:
        positions = list(range(len(self.talker_of_position)))
        gates = np.ones((len(positions), spectra.shape[2]), np.float32)
        if opening:
            positions, gates, _ = opening
        scms, tracks = self.scms.take(positions, 1), [self.talker_of_position[n] for n in positions]
        if not self.noise:
            return Classes(scms, gates, tracks)
        return Classes(
            np.concatenate([scms, self.noise.scms], axis=1),
            np.pad(gates, [(0, 1), (0, 0)], constant_values=1),
            [*tracks, BACKGROUND],
            self.noise.bounds(spectra),
        )

    @property
    def _main_scms(self) -> Scms:
        talkers, firsts = np.unique(self.talker_of_position, return_index=True)
        return self.scms[:, firsts[talkers != BACKGROUND]]

    @cached_property
    def _smooth_scms(self) -> Scms:
        return smooth_scms(self.scms, self.whitening, self.frequencies)
