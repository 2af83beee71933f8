"""Turns each stage's count into the fraction of the whole job, and times the stages."""

from collections import defaultdict
from time import perf_counter

from unmingle.base.progress import Progress, Stage, unreported

_STEPS: tuple[dict[str, float], ...] = (
    {Stage.DECODING: 4},
    {Stage.SYNCHRONIZING: 1},
    {Stage.CHECKING: 1},
    {Stage.MEASURING: 1},
    {Stage.COUNTING: 20},
    {Stage.SURVEYING: 2},
    {
        Stage.ESTIMATING_MIXING: 8,
        Stage.SAMPLING: 8,
        Stage.CLUSTERING: 6,
        Stage.ALIGNING: 12,
        Stage.TYING: 6,
    },
    {Stage.SEPARATING: 17, Stage.REFINING: 27, Stage.WRITING: 6},
    {Stage.SCORING: 25},
    {Stage.PREVIEWING: 12},
    {Stage.ENCODING: 10},
    {Stage.STORING: 3},
)
"""A job's steps in order, with the relative time that each stage takes on a clip.

The stages of one step take turns, as they do in each block. A method may leave some out.
"""
_STEP_OF = {stage: step for step in _STEPS for stage in step}


class Tracker:
    """A progress hook that passes on a fraction which never falls.

    A stage that isn't in the table, such as a user's own, is timed and leaves the fraction alone.
    """

    def __init__(self, progress: Progress = unreported) -> None:
        self._progress = progress
        self._weights: dict[str, float] = {}
        self._done = dict.fromkeys(_STEP_OF, 0.0)
        self._fraction = 0.0
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._since = perf_counter()

    def expect(self, *stages: Stage, scale: float = 1) -> None:
        """Count the steps of these stages as part of the job, at so many times their weight."""
        for stage in stages:
            self._weights |= {each: scale * weight for each, weight in _STEP_OF[stage].items()}

    def __call__(self, stage: str, fraction: float) -> None:
        """Work is reported once it is done, so the stage gets the time since the call before."""
        now, stage = perf_counter(), str(stage)
        self._seconds[stage] += now - self._since
        self._since = now
        if stage in _STEP_OF and self._weights:
            self._advance(stage, min(fraction, 1))
        self._progress(stage, self._fraction)

    def timings(self) -> dict[str, float]:
        """The seconds in each stage so far, and their `total`."""
        return {**self._seconds, "total": sum(self._seconds.values())}

    def _advance(self, stage: str, fraction: float) -> None:
        """Earlier steps are complete, and earlier stages of this step are at least as far."""
        for each, done in self._done.items():
            self._done[each] = max(done, fraction if each in _STEP_OF[stage] else 1)
            if each == stage:
                break
        completed = sum(weight * self._done[each] for each, weight in self._weights.items())
        self._fraction = max(self._fraction, completed / sum(self._weights.values()))
