"""When each position may sound. Outside of those times it isn't fitted, and its image is zero."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import Spectra
from unmingle.separation.methods.spatial.listening import Listener
from unmingle.separation.methods.spatial.spec import MOST_POSITIONS_AT_ONCE
from unmingle.separation.talkers.found import CELL_SECONDS, SOUNDING, Talkers, Times

Gates = NDArray[np.float32]
"""(positions, frames): 0 where a position is silent. Elsewhere its prior, from 0 to 1."""

_BEFORE_SECONDS, _AFTER_SECONDS = 0.25, 0.65
"""Faint onsets come before a position's share shows them, and echoes after."""
_HEARD = 0.05
"""A position also sounds where the listener gives it this share."""
_LEAST_PRIOR = 0.08
_FAINTEST, _LULL_SECONDS = 0.1, 0.8
"""In a lull, no cell within the second has the first chance of holding a talker's sound."""


class Opening(NamedTuple):
    positions: list[int]
    """Those that sound in a block."""
    gates: Gates
    last_heard: Times
    """When the listener last heard each of all positions."""


@dataclass(frozen=True)
class Gating:
    talkers: Talkers
    listener: Listener

    def at(self, spectra: Spectra, times: Times, last_heard: Times | None = None) -> Opening:
        """For a block of whitened spectra, which follows the one that gave `last_heard`."""
        cells = self.talkers.cells(times)
        tenure = self.talkers.tenure[:, cells]
        shares = self.listener.shares(spectra, tenure)
        heard = shares > _HEARD
        opened = _widened(heard, _BEFORE_SECONDS, _AFTER_SECONDS, times[1] - times[0])
        last_heard = np.full(len(shares), -np.inf) if last_heard is None else last_heard
        opened |= self._open[:, cells] | (times <= last_heard[:, None] + _AFTER_SECONDS)
        last_heard = np.maximum(last_heard, np.where(heard, times, -np.inf).max(axis=1))
        priors = np.maximum(self.talkers.shares[:, cells], SOUNDING / _HEARD * shares)
        gates = ((opened & tenure) * priors.clip(_LEAST_PRIOR, 1)).astype(np.float32)
        positions = self._strongest(gates)
        return Opening(positions, gates[positions], last_heard)

    def _strongest(self, gates: Gates) -> list[int]:
        """Of too many, each talker's strongest come first, and open for those that are left out."""
        whose = np.array(self.talkers.talker_of_position)
        strongest = np.argsort(-np.square(gates).sum(axis=1), kind="stable")
        strongest = strongest[gates[strongest].any(axis=1)]
        further = ~np.isin(range(len(strongest)), np.unique(whose[strongest], return_index=True)[1])
        ranked = strongest[np.argsort(further, kind="stable")]
        kept = np.sort(ranked[:MOST_POSITIONS_AT_ONCE])
        for position in ranked[MOST_POSITIONS_AT_ONCE:]:
            siblings = kept[whose[kept] == whose[position]]
            gates[siblings] = np.maximum(gates[siblings], _LEAST_PRIOR * (gates[position] > 0))
        return list(kept.tolist())

    @cached_property
    def _open(self) -> Flags:
        return _widened(self.talkers.shares > SOUNDING, _BEFORE_SECONDS, _AFTER_SECONDS)


@dataclass(frozen=True)
class CrowdGating:
    """Where nobody's own times are known, all may sound but in the lulls."""

    talkers: Talkers

    def at(self, spectra: Spectra, times: Times, last_heard: Times | None = None) -> Opening:
        gates = np.tile(~lulls(self.talkers, times), (self.talkers.present, 1)).astype(np.float32)
        positions = list(range(len(gates) * bool(gates.any())))
        return Opening(positions, gates[positions], np.zeros(0))


def lulls(talkers: Talkers, times: Times) -> Flags:
    """Whether no voice is heard for some seconds."""
    heard = _widened(talkers.sound > _FAINTEST, _LULL_SECONDS, _LULL_SECONDS)
    return np.asarray(~heard[talkers.cells(times)] & talkers.spoken)


def pauses(talkers: Talkers, times: Times) -> Flags:
    """Whether no talker sounds, or just did. Most pauses are too short for the gates to close."""
    sounding = talkers.by_talker.max(axis=0) > SOUNDING
    return np.asarray(~_widened(sounding, 0, CELL_SECONDS)[talkers.cells(times)])


def _widened(flags: Flags, before: float, after: float, step: float = CELL_SECONDS) -> Flags:
    """All are in seconds."""
    size = round(before / step) + 1 + round(after / step)
    return ndimage.maximum_filter1d(flags, size, origin=round(after / step) - size // 2)
