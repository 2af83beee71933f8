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


def duration(spans: Spans) -> int:
    return int(np.diff(spans).sum())
