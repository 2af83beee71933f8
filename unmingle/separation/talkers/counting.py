"""The chance of each number of talkers, from the judge's verdicts on solos and on the bins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from unmingle.schema.metrics import CountFacts
from unmingle.schema.options import MAX_AT_ONCE, MAX_SOURCES
from unmingle.separation.talkers.grouping import Chances, chances
from unmingle.separation.talkers.judge import Verdict

_CROWDED = -1.0
"""From these log odds on, positions are also looked for in the bins."""
_FITS_BEYOND = 2
"""One fit may fail by bad luck, so they go on this far past the likeliest number."""
_SHARPNESS = 0.5
"""The fits of one recording err together, so n of them count as n to this power."""


@dataclass(frozen=True)
class Counter:
    from_solos: Verdict
    from_bins: Callable[[int], Verdict]
    """On so many positions. Each costs a fit, and few or none are made."""

    def chances(self, expected: int | None = None) -> Chances:
        """If the fit of the `expected` number bears it out, no other is made."""
        each = [chances(self.from_solos)]
        if self.from_solos.crowded <= _CROWDED:
            return _pooled(each)
        if expected and 1 < expected <= MAX_AT_ONCE:
            alone = chances(self.from_bins(expected))
            if alone[expected - 1] > 0.5:
                return alone
        for positions in range(2, MAX_AT_ONCE + 1):
            each.append(chances(self.from_bins(positions)))
            if positions - (_pooled(each).argmax() + 1) >= _FITS_BEYOND:
                break
        return _pooled(each)


def likeliest(chances: Chances, bounds: range) -> CountFacts:
    """Of the numbers within the bounds, if one of them is the true one."""
    allowed = np.isin(np.arange(1, MAX_SOURCES + 1), bounds)
    weighed = allowed * (chances + 1e-9) / (allowed @ (chances + 1e-9))
    best, second = np.lexsort([-chances, -weighed])[:2].tolist()
    return CountFacts(
        sources=best + 1,
        confidence=weighed[best],
        runner_up=second + 1,
        runner_up_confidence=weighed[second],
    )


def _pooled(each: list[Chances]) -> Chances:
    logarithms = np.log(np.array(each) + 0.01 / MAX_SOURCES)
    return np.asarray(softmax(logarithms.mean(axis=0) * len(each) ** _SHARPNESS))
