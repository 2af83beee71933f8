"""The likeliest way to give the positions to each number of talkers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from unmingle.separation.talkers.judge import Verdict

Chances = NDArray[np.float64]
"""Those of 1, 2, ... talkers, up to the most that there can be."""

MOST_TALKERS = 16
_MISSING = (0.4, 0.25, 0.15, 0.1, 0.06, 0.04)
"""If some talkers have no position, the chance that one has none, that two have, and so on."""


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
        for count, total in enumerate(totals[:MOST_TALKERS].tolist(), 1):
            if count not in best or total > best[count].log_chance:
                best[count] = Grouping(groups[:count], total)
    return best


def chances(verdict: Verdict) -> Chances:
    found = groupings(verdict)
    among = softmax([found[count].log_chance for count in range(1, len(found) + 1)])
    complete = expit(verdict.complete)
    spread = np.convolve(among, [complete, *((1 - complete) * np.array(_MISSING))])
    return np.pad(spread, (0, MOST_TALKERS))[:MOST_TALKERS]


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
