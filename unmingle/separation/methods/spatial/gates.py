"""When each position may sound. Outside of those times it isn't fitted, and its image is zero."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.separation.methods.spatial.spec import MOST_POSITIONS_AT_ONCE
from unmingle.separation.talkers.found import CELL_SECONDS, SOUNDING, Talkers, Times

Gates = NDArray[np.float32]
"""(positions, frames): 0 where a position is silent. Elsewhere its prior, from 0 to 1."""

_OPEN_SECONDS = (0.25, 0.65)
"""Before and after a position's share shows it: faint onsets come first, and echoes last."""
_LEAST_PRIOR = 0.05
_PAUSING = 0.2
"""In a pause no talker has this share, nor had it in the cell before."""


@dataclass(frozen=True)
class Gating:
    talkers: Talkers

    def at(self, times: Times) -> tuple[list[int], Gates]:
        """The positions that sound at some of these times, and their gates.

        Of too many, each talker's strongest come first.
        """
        cells = self.talkers.cells(times)
        gates: Gates = np.maximum(self.talkers.shares[:, cells], _LEAST_PRIOR)
        gates *= self._open[:, cells]
        whose = np.array(self.talkers.talker_of_position)
        strongest = np.argsort(-np.square(gates).sum(axis=1), kind="stable")
        strongest = strongest[gates[strongest].any(axis=1)]
        further = ~np.isin(range(len(strongest)), np.unique(whose[strongest], return_index=True)[1])
        ranked = strongest[np.argsort(further, kind="stable")]
        kept = np.sort(ranked[:MOST_POSITIONS_AT_ONCE])
        for position in ranked[MOST_POSITIONS_AT_ONCE:]:
            siblings = kept[whose[kept] == whose[position]]
            gates[siblings] = np.maximum(gates[siblings], _LEAST_PRIOR * (gates[position] > 0))
        return kept.tolist(), gates[kept]

    def pauses(self, times: Times) -> Flags:
        """Whether no talker sounds. Most pauses are too short for the gates to close."""
        sounding = self.talkers.by_talker.max(axis=0) > _PAUSING
        return np.asarray(~_widened(sounding, 0, CELL_SECONDS)[self.talkers.cells(times)])

    @cached_property
    def _open(self) -> Flags:
        return _widened(self.talkers.shares > SOUNDING, *_OPEN_SECONDS)


def _widened(cells: Flags, before_seconds: float, after_seconds: float) -> Flags:
    before, after = round(before_seconds / CELL_SECONDS), round(after_seconds / CELL_SECONDS)
    size = before + 1 + after
    return ndimage.maximum_filter1d(cells, size, origin=after - size // 2)
