"""How many talkers there are, by the judge's verdicts on the solos and on the bins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from unmingle.schema.metrics import CountFacts
from unmingle.schema.options import MAX_AT_ONCE, MAX_SOURCES
from unmingle.separation.talkers.grouping import Chances, chances, fillable
from unmingle.separation.talkers.judge import Verdict

_CROWDED = -1.0
"""From these log odds on, positions are also looked for in the bins."""
_DOUBTFUL = (-3.0, 1.0)
"""Within these, a fit to the bins has its say on which start to take. Noise hides overlaps."""
_SECONDS_A_TALKER = 4
"""With less sound than this for each, someone may well have no solo that is long enough."""
_FITS_BEYOND = 3
"""One fit may fail by bad luck, so they go on this far past the likeliest number."""
_SHARPNESS = 0.5
"""The fits of one recording err together, so n of them count as n to this power."""
_SOLOS_SAY = 0.3
"""In a crowd, the solos weigh so much against one fit."""
_UNSEEN = 0.3
"""From this chance of more talkers than the solos show, the bins must show them."""
_NOBODY_LEFT = 0.005
"""In a crowd, a track is left silent if so many talkers have less chance."""


@dataclass(frozen=True)
class Counter:
    from_solos: Verdict
    from_bins: Callable[[int], Verdict]
    """On so many positions. Each costs a fit, and few or none are made."""
    seconds: float
    """For which some talker sounds."""
    spoken: bool = True

    def chances(self, expected: int | None = None) -> Chances:
        """If one fit bears out the `expected` number, no other is made."""
        each = [chances(self.from_solos)]
        if not self._may_be_crowded:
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

    def present(self, asked: int, chances: Chances) -> int:
        """How many of so many tracks are filled. Doubt goes to the number asked for."""
        enough, heard = chances[asked - 1 :].sum(), int(chances.argmax()) + 1
        if not self.spoken:  # The judge knows too little of other sounds.
            return asked
        if not self._may_be_crowded:
            ample = self.seconds >= _SECONDS_A_TALKER * (heard + 1) or asked > heard + 2
            return fillable(self.from_solos, asked) if ample and enough < _UNSEEN else asked
        # Under two others, a faint talker shows no more than one who isn't there.
        return heard if enough < _NOBODY_LEFT and (heard == 1 or asked > heard + 1) else asked

    def overlap(self, talkers: int) -> bool:
        """Whether the sources mostly sound at once. Other sounds than speech are taken to.

        They may fill every point, and then hide each other.
        """
        crowded = self.from_solos.crowded
        if self.spoken and _DOUBTFUL[0] < crowded < _DOUBTFUL[1] and 1 < talkers <= MAX_AT_ONCE:
            crowded += self.from_bins(talkers).crowded
        return crowded > 0 or not self.spoken

    def needs_bins(self, present: int, chances: Chances) -> bool:
        """Whether so many talkers are better found in the bins than from their solos."""
        heard = int(chances.argmax()) + 1
        if self.spoken and (present == heard == 1 or min(present, heard) > MAX_AT_ONCE):
            return False
        unseen = fillable(self.from_solos, present) < present <= MAX_AT_ONCE
        return unseen or self.overlap(present)

    @property
    def _may_be_crowded(self) -> bool:
        """A crowd that the solos take for one talker would never be looked for again."""
        if self.from_solos.crowded > _CROWDED:
            return True
        return self.spoken and self.overlap(max(int(chances(self.from_solos).argmax()) + 1, 2))


def likeliest(chances: Chances, bounds: range) -> CountFacts:
    """Of the numbers within the bounds, if one of them is the true one."""
    allowed = np.isin(np.arange(1, MAX_SOURCES + 1), bounds)
    weighed = allowed * (chances + 1e-9) / (allowed @ (chances + 1e-9))
    distances = np.abs(np.arange(MAX_SOURCES) - chances.argmax())
    best, second = np.lexsort([distances, -chances, -weighed])[:2].tolist()
    return CountFacts(
        sources=best + 1,
        confidence=weighed[best],
        runner_up=second + 1,
        runner_up_confidence=weighed[second],
    )


def _pooled(each: list[Chances]) -> Chances:
    """The first are by the solos, and any others by the bins."""
    logarithms = np.log(np.array(each) + 0.01 / MAX_SOURCES)
    mean = np.average(logarithms, 0, [_SOLOS_SAY, *[1] * (len(each) - 1)])
    return np.asarray(softmax(mean * len(each) ** _SHARPNESS))
