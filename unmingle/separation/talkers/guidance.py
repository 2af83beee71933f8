"""Gives the positions that were found to the talkers whose turns a user knows.

Known turns are seldom complete. So they only add to what was found, and no position is dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.schema.activity import Activity
from unmingle.schema.metrics import Interval
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.found import (
    BACKGROUND,
    CELL_SECONDS,
    SOUNDING,
    Talkers,
    Times,
    cell_times,
)

_PRESENT = 0.3
"""A talker who was found goes by a name if they make so much of the sound in its turns alone,"""
_WITHIN = 0.75
"""or else if so much of their own sound is in its turns."""
_SLACK_CELLS = 2
"""Turns may be off by so much."""
_OPEN = 1.1 * SOUNDING
"""The least share of a talker in their own turns."""


def during(turns: Sequence[Interval], times: Times, margin: float = 0) -> Flags:
    """Whether each time is in a turn, or within the margin of one."""
    starts, ends = np.array([(each.start, each.end) for each in turns]).T
    return np.searchsorted(starts - margin, times) > np.searchsorted(ends + margin, times)


def in_cells(activity: Activity, cells: int) -> Flags:
    """(names, cells)"""
    times = cell_times(cells)
    return np.array([during(turns, times, CELL_SECONDS / 2) for turns in activity.values()])


def take_turns(on: Flags) -> bool:
    """Whether most of the names are alone at some time. If not, their turns tell too little."""
    return bool(np.mean((on & (on.sum(axis=0) == 1)).any(axis=1)) > 0.5)


def guided(found: Talkers, on: Flags, alike: Values, most: int) -> Talkers:
    """The named talkers, and then those with no name, up to the `most`.

    `alike` is (positions, positions). Someone who is left over joins the talker most like them.
    """
    whose, named = np.array(found.talker_of_position), len(on)
    near = ndimage.maximum_filter1d(on, 2 * _SLACK_CELLS + 1)
    positions: list[tuple[int, Values, Flags]] = []
    track_of, present = {BACKGROUND: BACKGROUND}, named
    for talker, names in sorted(enumerate(_names(found, on, near)), key=lambda each: not each[1]):
        if not names and present < most:
            names, present = [present], present + 1
        elif not names:
            placed = np.isin(whose, [*track_of]) & (whose != BACKGROUND)
            likeness = np.where(placed, alike[whose == talker].max(axis=0), -np.inf)
            names = [max(track_of.get(whose[likeness.argmax()], 0), 0)]
        track_of[talker] = names[0]
        for own in np.flatnonzero(whose == talker):
            parts = _parted(found.shares[own], names, near)
            positions += [(n, found.shares[own] * at, found.tenure[own] & at) for n, at in parts]
    for name, turns in enumerate(on):
        if theirs := [shares for track, shares, _ in positions if track == name]:
            theirs[0][turns & (np.max(theirs, axis=0) <= SOUNDING)] = _OPEN
        else:
            shares = turns * np.maximum(found.sound / on.sum(axis=0).clip(1), _OPEN)
            positions.append((name, shares, near[name]))
    noises = np.flatnonzero(whose == BACKGROUND)
    positions += [(BACKGROUND, found.shares[own], found.tenure[own]) for own in noises]
    tracks, rows, tenure = zip(*positions, strict=True)
    return replace(
        found,
        present=present,
        start="activity",
        talker_of_position=tracks,
        shares=np.array(rows, np.float32),
        tenure=np.array(tenure) | (np.array(rows) > 0),
    )


def _names(found: Talkers, on: Flags, near: Flags) -> Iterator[list[int]]:
    """For each talker who was found: one name, none, or those of several people in one place."""
    shares = found.by_talker
    alone = shares @ (on & (on.sum(axis=0) == 1)).T
    presences = alone / (alone.sum(axis=0) + 1)
    withins = np.square(shares) @ near.T / (np.square(shares).sum(axis=1, keepdims=True) + 1)
    for presence, within in zip(presences, withins, strict=True):
        names = np.flatnonzero(presence >= _PRESENT).tolist()
        yield names or [int(within.argmax())] * bool(within.max() >= _WITHIN)


def _parted(shares: Values, names: Sequence[int], near: Flags) -> list[tuple[int, Flags]]:
    """When a position is each name's in whose turns it sounds. The main one has the rest."""
    if len(names) == 1:
        return [(names[0], np.ones(len(shares), bool))]
    weights = near[names] @ np.square(shares)
    main = names[int(weights.argmax())]
    others = [name for name, each in zip(names, weights, strict=True) if each > weights.max() / 8]
    others = [name for name in others if name != main]
    rest = near[main] | ~near[others].any(axis=0)
    return [(main, rest), *((name, near[name]) for name in others)]
