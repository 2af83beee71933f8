"""Gives each track the name and the turns that a user knows of its talker."""

from collections.abc import Sequence

import numpy as np
import scipy

from unmingle.diagnostics.levels import FRAME_SECONDS, FramePowers
from unmingle.schema.activity import Activity
from unmingle.schema.metrics import Interval
from unmingle.separation.talkers.guidance import during


def names_of(powers: FramePowers, activity: Activity) -> dict[int, str]:
    """By the track's number. A talker's track is the one whose sound best follows their turns."""
    times = (np.arange(powers.shape[1]) + 0.5) * FRAME_SECONDS
    on = np.array([during(turns, times) for turns in activity.values()], float)
    on -= on.mean(axis=1, keepdims=True)
    levels = powers**0.25
    lengths = np.outer(np.linalg.norm(levels, axis=1), np.linalg.norm(on, axis=1))
    tracks, names = scipy.optimize.linear_sum_assignment(
        levels @ on.T / (lengths + 1e-30), maximize=True
    )
    return {int(track): list(activity)[name] for track, name in zip(tracks, names, strict=True)}


def known_turns(found: Sequence[Interval], name: str, activity: Activity) -> list[Interval]:
    """The given turns, and those that were found before the file's first or after its last."""
    first = min(turns[0].start for turns in activity.values())
    last = max(turns[-1].end for turns in activity.values())
    before = [each for each in found if each.end < first]
    return [*before, *activity[name], *(each for each in found if each.start > last)]
