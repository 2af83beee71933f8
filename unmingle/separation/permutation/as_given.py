"""No alignment, for columns that are in order already."""

from dataclasses import dataclass

import numpy as np

from unmingle.base.progress import Progress, unreported
from unmingle.dsp.arrays import Permutations
from unmingle.separation.permutation.applying import identity
from unmingle.separation.stages import Cues


@dataclass(frozen=True)
class AsGiven:
    """Leaves each bin's sources in the order of its columns."""

    def __call__(
        self, cues: Cues, *, rng: np.random.Generator, progress: Progress = unreported
    ) -> Permutations:
        bins, sources, _ = cues.shares.shape
        return identity(bins, sources)
