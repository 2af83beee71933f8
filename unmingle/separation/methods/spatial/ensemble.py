"""Several fits of one recording, for sound on which no single fit can be trusted.

Each goes wrong in other bins, so the mean of their images is better, and varies less with the seed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from unmingle.base.progress import Progress, between, unreported
from unmingle.dsp.arrays import Columns, Covariances, Images, Powers, Spectra, power
from unmingle.separation.methods.spatial.model import SpatialModel


@dataclass(frozen=True)
class Committee:
    """Models whose sources are in one order. The first speaks for the mixing."""

    members: Sequence[SpatialModel]
    diagnostics: Mapping[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> Columns:
        return self.members[0].columns

    @property
    def covariances(self) -> Covariances:
        return self.members[0].covariances

    def apply(self, block: Spectra, *, progress: Progress = unreported) -> Images:
        share = 1 / len(self.members)
        images = self.members[0].apply(block, progress=between(progress, 0, share))
        for done, member in enumerate(self.members[1:], 1):
            images += member.apply(
                block, progress=between(progress, done * share, (done + 1) * share)
            )
        images *= share
        return images


def matching_order(shares: Powers, others: Powers, spectra: Spectra) -> list[int]:
    """The order of the sources in `others` that gives each the most of the same sound."""
    common = np.einsum("fnt,fkt->nk", shares * power(spectra).sum(axis=1, keepdims=True), others)
    return list(linear_sum_assignment(common, maximize=True)[1])
