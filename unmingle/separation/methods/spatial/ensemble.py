"""Several fits of one recording, for tonal sound, on which no single fit can be trusted.

Each goes wrong in other bins, so the mean of their images is better, and varies less with the seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from unmingle.base.progress import Progress, part, unreported
from unmingle.dsp.arrays import Columns, Covariances, Powers, Spectra, power
from unmingle.separation.method import BlockResult, Model
from unmingle.separation.methods.spatial.model import SpatialModel
from unmingle.separation.talkers.found import Times


@dataclass(frozen=True)
class Ensemble(Model):
    """Models whose sources are in one order. The mixing that is reported is the first one's."""

    has_background = True

    members: Sequence[SpatialModel]

    @property
    def columns(self) -> Columns:
        return self.members[0].columns

    @property
    def covariances(self) -> Covariances:
        return self.members[0].covariances

    @property
    def tonal(self) -> bool:
        return True

    def apply(
        self, block: Spectra, times: Times, state: object = None, *, progress: Progress = unreported
    ) -> BlockResult:
        results = (
            member.apply(block, times, progress=part(progress, done, len(self.members))).images
            for done, member in enumerate(self.members)
        )
        images = next(results)
        for _ in self.members[1:]:
            images += next(results)
        images *= 1 / len(self.members)
        return BlockResult(images)


def matching_permutation(posteriors: Powers, others: Powers, spectra: Spectra) -> list[int]:
    """The order of the sources in `others` that gives each the most of the same sound."""
    heard = posteriors * power(spectra).sum(axis=1, keepdims=True)
    return list(
        scipy.optimize.linear_sum_assignment(
            np.einsum("fnt,fkt->nk", heard, others), maximize=True
        )[1]
    )
