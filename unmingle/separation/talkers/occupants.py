"""Who is at a position when. Two may share it and take turns, or one may follow the other there.

The cells in which a position leads are parted in two by their voices, again and again, for as long
as the parts differ more than one person's would. The judge has the last word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY
from unmingle.separation.talkers.directions import Values

Cells = NDArray[np.intp]

_LEADING = 0.4
_MOST = 80
_FEWEST_CELLS = 10
_SMOOTHING_CELLS = 6
_PAUSE_CELLS = 4
"""A voice seldom changes without a pause of about this length."""
_STEPS = 6
_ONCE = 0.8
"""One change of voice is preferred to many, if it explains so much of what they would."""
_UNLIKE_ONCE, _UNLIKE_IN_TURNS = 0.85, 0.62
"""Two parts differ if their cosine is under this, times what their sizes leave of it."""
_HALF_SURE_CELLS = 15


@dataclass(frozen=True)
class Occupants:
    """Each position once for each voice that is heard from it."""

    positions: NDArray[np.intp]
    leading: Flags
    """(occupants, cells): when each is known to be there."""

    @classmethod
    def of(cls, shares: Values, voices: Values, *, parting: bool) -> Self:
        """Without `parting`, or where the voices are zero, each position has one."""
        leading = (shares > _LEADING) & (shares >= shares.max(axis=0))
        if not parting or not voices.any():
            return cls(np.arange(len(shares)), leading)
        positions: list[int] = []
        rows = []
        for position, flags in enumerate(leading):
            spare = _MOST - len(positions) - (len(shares) - position)
            parts = list(_by_voice(np.flatnonzero(flags), voices))
            for cells in sorted(parts, key=len, reverse=True)[: spare + 1]:
                positions.append(position)
                rows.append(np.bincount(cells, minlength=len(flags)) > 0)
        return cls(np.array(positions), np.array(rows))

    def __getitem__(self, kept: list[int]) -> "Occupants":
        return Occupants(self.positions[kept], self.leading[kept])

    @property
    def tenure(self) -> Flags:
        """(occupants, cells): each cell of a position goes to whoever led there nearest in time."""
        tenure = np.ones_like(self.leading)
        for position in np.flatnonzero(np.bincount(self.positions) > 1):
            sharing = np.flatnonzero(self.positions == position)
            away = [ndimage.distance_transform_edt(~each) for each in self.leading[sharing]]
            tenure[sharing] = np.argmin(away, axis=0) == np.arange(len(sharing))[:, None]
        return tenure


def _by_voice(cells: Cells, voices: Values) -> Iterator[Cells]:
    if len(cells) >= 2 * _FEWEST_CELLS:
        own = voices[cells]
        for first in _partings(cells, own):
            if _differ(own, first):
                yield from _by_voice(cells[first], voices)
                yield from _by_voice(cells[~first], voices)
                return
    yield cells


def _partings(cells: Cells, voices: Values) -> list[Flags]:
    """Those that make the two parts' sums longest: by spherical 2-means, and by one change."""
    total = voices.sum(axis=0)

    def gain(sums: Values) -> Values:
        lengths = np.linalg.norm(sums, axis=-1) + np.linalg.norm(total - sums, axis=-1)
        return np.asarray(lengths - np.linalg.norm(total))

    pauses = 1 - np.exp((0.6 - np.diff(cells)) / _PAUSE_CELLS)
    gains = (gain(np.cumsum(voices[:-1], axis=0)) * pauses)[_FEWEST_CELLS - 1 : 1 - _FEWEST_CELLS]
    once = np.arange(len(cells)) < _FEWEST_CELLS + gains.argmax()

    smooth = _smoothed(cells, voices)
    across = smooth - np.outer(smooth @ total, total / (total @ total + TINY))
    turns = across @ np.linalg.eigh(across.T @ across).eigenvectors[:, -1] > 0
    for _ in range(_STEPS):
        turns = smooth @ (_unit(turns @ voices) - _unit(~turns @ voices)) > 0
    return [once] if gains.max() >= _ONCE * gain(turns @ voices) else [turns, once]


def _smoothed(cells: Cells, voices: Values) -> Values:
    """Over time, but hardly across a pause, after which someone else may speak."""
    gaps = np.diff(cells, prepend=cells[0])
    at = np.cumsum(np.minimum(2 * gaps - 1, 3 * _SMOOTHING_CELLS).clip(0))
    spaced = np.zeros((at[-1] + 1, voices.shape[1]), np.float32)
    spaced[at] = voices
    return np.asarray(ndimage.gaussian_filter1d(spaced, _SMOOTHING_CELLS, 0, mode="constant")[at])


def _differ(voices: Values, first: Flags) -> bool:
    sizes = np.array([first.sum(), (~first).sum()])
    bound = _UNLIKE_ONCE if np.count_nonzero(np.diff(first)) == 1 else _UNLIKE_IN_TURNS
    bound *= np.sqrt(np.prod(sizes / (sizes + _HALF_SURE_CELLS)))
    cosine = _unit(first @ voices) @ _unit(~first @ voices)
    return bool(sizes.min() >= _FEWEST_CELLS and cosine < bound)


def _unit(vector: Values) -> Values:
    return np.asarray(vector / (np.linalg.norm(vector) + TINY))
