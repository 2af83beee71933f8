"""The likeliest way to give the positions to each number of talkers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from unmingle.schema.options import MAX_SOURCES
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.found import BACKGROUND
from unmingle.separation.talkers.judge import Verdict

Chances = NDArray[np.float64]
"""Those of 1, 2, ... talkers, up to the most that there can be."""

_PURE = 2.0
"""The log odds from which a talker's further position is kept. An overlap among them does harm."""
_IMPLAUSIBLE = 5.0
"""A grouping is ruled out if its log chance is so far below the best one's."""
_ANOTHER = (0.6, 0.5, 0.4, 0)
"""If three talkers have no position, the chance that a fourth has none, and so on."""


class Grouping(NamedTuple):
    groups: list[list[int]]
    """Each talker's positions."""
    log_chance: float


def groupings(verdict: Verdict) -> dict[int, Grouping]:
    """By the number of talkers. A group is as sure to be a talker as its surest position is."""
    best: dict[int, Grouping] = {}
    for groups, log_chance in _partitions(verdict):
        groups = sorted(groups, key=lambda group: -verdict.talker[group].max())
        log_odds = np.array([verdict.talker[group].max() for group in groups])
        totals = log_chance + log_expit(-log_odds).sum() + np.cumsum(log_odds)
        for count, total in enumerate(totals[:MAX_SOURCES].tolist(), 1):
            if count not in best or total > best[count].log_chance:
                best[count] = Grouping(groups[:count], total)
    return best


def fillable(verdict: Verdict, count: int) -> int:
    """How many of so many tracks have someone to fill them. Noise is nobody."""
    found = groupings(verdict)
    best = max(found, key=lambda each: found[each].log_chance)

    def plausible(grouping: Grouping) -> bool:
        noisy = any(verdict.noise[group].min() > _PURE for group in grouping.groups)
        return not noisy and grouping.log_chance > found[best].log_chance - _IMPLAUSIBLE

    return max(n for n, each in found.items() if n <= count and (n <= best or plausible(each)))


def owners(verdict: Verdict, count: int) -> dict[int, int]:
    """The talker of each position, if there are so many. A talker's surest position comes first.

    Overlaps are left out, unless one is all that a talker has. Someone for whom the count leaves
    no track joins the talker who is most like them.
    """
    groups = groupings(verdict)[count].groups
    whose: dict[int, int] = {}
    for talker, group in enumerate(groups):
        least = min(verdict.talker[group].max(), _PURE)
        surest = sorted(group, key=lambda position: -verdict.talker[position])
        whose |= {position: talker for position in surest if verdict.talker[position] >= least}
    for position in np.flatnonzero(verdict.talker > _PURE).tolist():
        nearest = np.argmax([verdict.same[position, group].max() for group in groups])
        whose.setdefault(position, int(nearest))
    for position in np.flatnonzero(verdict.noise > 0).tolist():
        whose.setdefault(position, BACKGROUND)
    return whose


def mistaken(verdict: Verdict, whose: Mapping[int, int], seconds: Values) -> Values:
    """(talkers, 2): the expected share of each track that is another person's, and that of its
    person's speech which is on other tracks. The occupants speak for so many `seconds`."""
    heard = [each for each in whose if whose[each] != BACKGROUND]
    talkers = np.array([whose[each] for each in heard])
    weights = (np.arange(talkers.max() + 1)[:, None] == talkers) * (seconds[heard] + 1e-3)
    same = np.maximum(expit(verdict.same[np.ix_(heard, heard)]), np.eye(len(heard)))
    own = weights @ same * (weights > 0)
    main = own.argmax(axis=1)
    kept, whole = own.max(axis=1), weights.sum(axis=0) @ same[:, main]
    return np.asarray(1 - np.stack([kept / weights.sum(axis=1), kept / whole], axis=1), np.float32)


def chances(verdict: Verdict) -> Chances:
    found = groupings(verdict)
    among = softmax([found[count].log_chance for count in range(1, len(found) + 1)])
    at_least = np.cumprod([1, *expit(verdict.missing), *_ANOTHER])
    spread = np.convolve(among, -np.diff(at_least))
    return np.pad(spread, (0, MAX_SOURCES))[:MAX_SOURCES]


def _partitions(verdict: Verdict) -> Iterator[Grouping]:
    """Each level of average linkage, in which a position weighs by its chance to be a talker's."""
    weights = expit(verdict.talker.astype(float)) + 1e-3
    members = np.diag(weights)
    levels, merges = [members], []
    while len(members) > 1:
        means = members / members.sum(axis=1, keepdims=True)
        log_odds = means @ verdict.same @ means.T
        np.fill_diagonal(log_odds, -np.inf)
        one, other = np.unravel_index(log_odds.argmax(), log_odds.shape)
        merged = members[one] + members[other]
        members = np.vstack([np.delete(members, [one, other], axis=0), merged])
        levels.append(members)
        merges.append(log_odds[one, other])
    for members, log_chance in zip(levels, np.cumsum([0, *merges]), strict=True):
        yield Grouping([np.flatnonzero(each).tolist() for each in members], log_chance)
