"""Positions from the moments when one sounds alone.

Segments of half a second are clustered within each stretch, and the clusters are linked across the
stretches. There are more of them than talkers: some are overlaps, noise, or a head that has moved.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from unmingle.dsp.arrays import Frequencies
from unmingle.separation.talkers.directions import CELL, Stretch, Values
from unmingle.separation.talkers.positions import Likeness, Position

_SEGMENT, _STEP = 3, 2
"""In cells."""
_LEAST_MASS = 25
"""A segment with less weight has no sound."""
_CLEAR = 0.06
"""A segment is clustered only if some others, apart from it in time, have this cosine with it."""
_CUT = 0.35
"""Of average linkage, on 1 less the cosine relative to those of the nearest segments."""
_FEWEST_SEGMENTS = 3
SAME = 0.15
"""The distance below which two positions are linked with no judge."""
_SCATTER, _LEAST_SCATTER = 0.6, 0.15
"""How far one position's features are from agreeing in an ordinary room, and in the driest."""


def solo_frames(stretch: Stretch) -> Iterator[NDArray[np.intp]]:
    """The frames of each cluster of segments."""
    starts, cosines = _cosines(stretch)
    if len(starts) < 2 * _FEWEST_SEGMENTS:
        return
    apart = np.abs(starts[:, None] - starts) > _SEGMENT
    own = np.sort(cosines * apart, axis=1)[:, -3:-1].mean(axis=1)
    clear = np.flatnonzero(own > _CLEAR)
    if len(clear) < _FEWEST_SEGMENTS:
        return
    alike = cosines[np.ix_(clear, clear)] / np.sqrt(np.outer(own[clear], own[clear]))
    distances = _distances(alike, own[clear])[np.triu_indices(len(clear), 1)]
    labels = fcluster(linkage(distances, "average"), _CUT, "distance")
    for label in np.unique(labels):
        members = clear[labels == label]
        if len(members) >= _FEWEST_SEGMENTS and apart[np.ix_(members, members)].any():
            yield np.unique(CELL * starts[members, None] + np.arange(CELL * _SEGMENT))


def linked(positions: Sequence[Position], frequencies: Frequencies, most: int) -> list[Position]:
    """With those that are all but the same made one, the heaviest first.

    Of too many, a light one that is like another goes first, so that a rare talker stays.
    """
    kept = sorted(positions, key=lambda each: -each.mass)
    while pairs := _same_pairs(kept, frequencies):
        for one, other in pairs.items():
            kept[one] += kept[other]
        kept = [each for number, each in enumerate(kept) if number not in pairs.values()]
    kept.sort(key=lambda each: -each.mass)
    if len(kept) > most:
        nearest = np.triu(Likeness.of(kept, frequencies).overall, 1).max(axis=0)
        worth = (1 - nearest) ** 4 * [each.mass for each in kept]
        kept = [kept[each] for each in np.sort(np.argsort(-worth)[:most])]
    return kept


def _same_pairs(positions: Sequence[Position], frequencies: Frequencies) -> dict[int, int]:
    """The most alike first. No position is in two."""
    pairs: dict[int, int] = {}
    if len(positions) > 1:
        agreements = np.array([each.agreement for each in positions])
        distances = _distances(Likeness.of(positions, frequencies).overall, agreements)
        distances[np.tril_indices(len(positions))] = np.inf
        for flat in np.argsort(distances, axis=None)[: np.count_nonzero(distances < SAME)]:
            one, other = divmod(int(flat), len(positions))
            if not {one, other} & {*pairs, *pairs.values()}:
                pairs[one] = other
    return pairs


def _distances(likeness: Values, agreements: Values) -> Values:
    """With little echo and noise, features scatter less, and a small difference counts for more."""
    scatter = np.clip((1 - agreements) / _SCATTER, _LEAST_SCATTER, 1)
    return np.asarray(np.maximum(1 - likeness, 0) / np.sqrt(np.outer(scatter, scatter)))


def _cosines(stretch: Stretch) -> tuple[NDArray[np.intp], Values]:
    """The first cell of each segment that has sound, and the cosines between their features."""

    def in_segments(cells: Values) -> Values:
        stop = cells.shape[-1] - _SEGMENT + 1
        return np.asarray(sum(cells[..., at : stop + at : _STEP] for at in range(_SEGMENT)))

    masses = in_segments(stretch.masses)
    sounding = np.flatnonzero(masses.sum(axis=0) > _LEAST_MASS)
    features = in_segments(stretch.features) / np.sqrt(masses[:, None] + np.float32(0.3))
    features = features.reshape(-1, masses.shape[1])
    products = (features.T @ features)[np.ix_(sounding, sounding)]
    lengths = np.sqrt(products.diagonal())
    return _STEP * sounding, products / np.outer(lengths, lengths)
