"""The classes of one block's model, before it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Powers, Spectra, total_power
from unmingle.separation.methods.spatial.cacgmm import Cacgmm
from unmingle.separation.methods.spatial.full_rank import Bounds, FullRank
from unmingle.separation.methods.spatial.gates import Gates
from unmingle.separation.methods.spatial.scms import Scms


@dataclass(frozen=True)
class Classes:
    """Those that sound in a block: positions, and last perhaps the noise."""

    scms: Scms
    gates: Gates
    owners: Sequence[int]
    """Each one's talker, or the background."""
    bounds: Bounds | None = None
    """On the noise's variance."""

    @property
    def sounding(self) -> Gates:
        return np.sign(self.gates)

    @property
    def tracks(self) -> list[int]:
        return sorted(set(self.owners))

    @property
    def track_of_class(self) -> NDArray[np.intp]:
        """As an index of `tracks`."""
        return np.searchsorted(self.tracks, self.owners)

    def within(self, bins: slice) -> Self:
        bounds = self.bounds and Bounds(self.bounds.least[bins], self.bounds.most[bins])
        return replace(self, scms=self.scms[bins], bounds=bounds)

    def posteriors(self, spectra: Spectra) -> Powers:
        """By the gates and the directions. The noise's prior is its bound over a point's power."""
        priors = np.tile(self.gates, (len(spectra), 1, 1))
        if self.bounds:
            priors[:, -1] = np.clip(
                self.bounds.most[:, None] / (total_power(spectra) + TINY), 1e-3, 1
            )
        return Cacgmm(self.scms).predict(spectra, priors)

    def model(
        self, spectra: Spectra, posteriors: Powers, floor: float, prior_frames: float
    ) -> FullRank:
        return FullRank.from_posteriors(
            spectra,
            self.scms,
            posteriors,
            floor,
            sounding=self.sounding,
            track_of_class=self.track_of_class,
            prior_frames=prior_frames,
            bounds=self.bounds,
        )
