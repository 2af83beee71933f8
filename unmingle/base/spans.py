"""Stretches of samples or frames, as their starts and stops or as one flag for each."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Spans: TypeAlias = NDArray[np.int64]
"""(spans, 2): the start and the stop of each, in order."""
Flags: TypeAlias = NDArray[np.bool_]


def spans_of(flags: Flags) -> Spans:
    """Each run of flags that are set."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def flags_of(spans: Spans, start: int, stop: int) -> Flags:
    """For each index from `start` to `stop`, whether it lies in a span."""
    flags = np.zeros(stop - start, bool)
    for first, last in spans[(spans[:, 0] < stop) & (spans[:, 1] > start)] - start:
        flags[max(first, 0) : last] = True
    return flags


def merged(spans: Spans) -> Spans:
    """Spans in the order of their starts, with those that touch or overlap made one."""
    stops = np.maximum.accumulate(spans[:, 1])
    firsts = np.flatnonzero(np.r_[True, spans[1:, 0] > stops[:-1]])
    return np.stack([spans[firsts, 0], stops[np.r_[firsts[1:], len(spans)] - 1]], axis=1)


def duration(spans: Spans) -> int:
    return int(np.diff(spans).sum())
