"""Gives the positions that were found to the talkers whose turns a user knows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.schema.activity import Activity
from unmingle.schema.metrics import Interval
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.found import BACKGROUND, CELL_SECONDS, SOUNDING, Times, cell_times

_THEIRS = 0.75
"""A position is a talker's if so much of its sound is within their turns."""
_NOBODYS = 0.5
"""It is someone's who isn't named if less than this is within any turn."""
_SHOWN = 0.6
"""A talker's positions are used if they sound in so much of the time that the talker is alone."""
_CLEAR = 0.5
"""Outside of their turns, a talker is taken to sound only with such a share."""


class Guided(NamedTuple):
    talker_of_position: list[int]
    """Those with names come first."""
    shares: Values


def during(turns: Sequence[Interval], times: Times, margin: float = 0) -> Flags:
    """Whether each time is in a turn, or within the margin of one."""
    starts, ends = np.array([(each.start, each.end) for each in turns]).T
    return np.searchsorted(starts - margin, times) > np.searchsorted(ends + margin, times)


def extent(activity: Activity) -> tuple[float, float]:
    """The turns are taken to be known from the start of the first to the end of the last."""
    turns = activity.values()
    return min(each[0].start for each in turns), max(each[-1].end for each in turns)


def guided(
    activity: Activity, whose: Sequence[int], shares: Values, sound: Values, most: int
) -> Guided:
    """For at `most` so many talkers, from the positions that were found without the turns."""
    times, named = cell_times(len(sound)), len(activity)
    on = np.array([during(turns, times, CELL_SECONDS / 2) for turns in activity.values()])
    near = ndimage.maximum_filter1d(on, 5)
    first, last = extent(activity)
    covered = (times >= first) & (times <= last)
    owners = _owners(whose, np.square(shares) * covered, near)
    strangers = list(dict.fromkeys(each for each in owners if each is not None and each >= named))
    numbers = {each: each for each in (BACKGROUND, *range(named))}
    numbers |= dict(zip(strangers, range(named, most), strict=False))

    positions: list[tuple[int, Values]] = []
    for talker, turns in enumerate(on):
        own = shares[[each == talker for each in owners]]
        own = own * (near[talker] | ~covered | (own > _CLEAR))
        alone = turns * sound * (on.sum(axis=0) == 1)
        if len(own) and alone @ (own.sum(axis=0) > SOUNDING) >= _SHOWN * alone.sum():
            missed = turns & (own.max(axis=0) <= SOUNDING)
            own[0, missed] = 1.1 * SOUNDING
        else:
            own = (turns * np.maximum(sound / on.sum(axis=0).clip(1), 1.1 * SOUNDING))[None]
        positions += [(talker, each) for each in own]
    for owner, each in zip(owners, shares, strict=True):
        if owner in numbers and owner not in range(named):
            positions.append((numbers[owner], each))
    talkers, rows = zip(*positions, strict=True)
    return Guided(list(talkers), np.array(rows, np.float32))


def _owners(whose: Sequence[int], weights: Values, near: Flags) -> list[int | None]:
    """A named talker, the background, a later number for each stranger, or None if it's mixed.

    A position that sounds only where no turns are given goes with the others of its talker.
    """
    owners: list[int | None] = []
    for talker, own in zip(whose, weights, strict=True):
        heard = own if own.sum() > 1 else weights[np.equal(whose, talker)].sum(axis=0)
        total = max(heard.sum(), 1)
        within = near @ heard / total
        if talker == BACKGROUND:
            owners.append(BACKGROUND)
        elif within.max() >= _THEIRS:
            owners.append(int((within - 0.1 * near.mean(axis=1)).argmax()))
        else:
            owners.append(len(near) + talker if near.any(0) @ heard < _NOBODYS * total else None)
    return owners
