"""Turns each stage's count into the fraction of the whole job, and times the stages."""

from collections import defaultdict
from time import perf_counter

from unmingle.base.progress import Progress, Stage, unreported

_STEPS: dict[tuple[str, ...], float] = {
    (Stage.DECODING,): 4,
    (Stage.SYNCHRONIZING,): 1,
    (Stage.CHECKING,): 1,
    (Stage.MEASURING,): 1,
    (Stage.SURVEYING,): 6,
    (Stage.COUNTING,): 10,
    (Stage.ESTIMATING_MIXING, Stage.SAMPLING, Stage.CLUSTERING, Stage.ALIGNING, Stage.TYING): 40,
    (Stage.SEPARATING, Stage.REFINING, Stage.WRITING): 50,
    (Stage.SCORING,): 25,
    (Stage.DEREVERBERATING,): 25,
    (Stage.PREVIEWING,): 12,
    (Stage.ENCODING,): 10,
    (Stage.STORING,): 3,
}
"""A job's steps in order, with the relative time of each on a clip. Its stages share one count."""
_STEP_OF = {stage: step for step, stages in enumerate(_STEPS) for stage in stages}
_WEIGHTS = list(_STEPS.values())


class Tracker:
    """A progress hook that passes on a fraction which never falls.

    A stage that isn't in the table, such as a user's own, counts for the present step.
    """

    def __init__(self, progress: Progress = unreported) -> None:
        self._progress = progress
        self._weights = [0.0] * len(_STEPS)
        self._step, self._stage, self._fraction = 0, str(Stage.DECODING), 0.0
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._since = perf_counter()

    def expect(self, *stages: Stage, scale: float = 1) -> None:
        """Count the steps of these stages as part of the job, at so many times their weight."""
        for step in map(_STEP_OF.__getitem__, stages):
            self._weights[step] = scale * _WEIGHTS[step]

    def __call__(self, stage: str, fraction: float) -> None:
        self._stage = str(stage)
        self._report(_STEP_OF.get(stage, self._step), min(fraction, 1))

    def complete(self, stage: Stage) -> None:
        """Count every step up to this stage's as done, whether or not it ran."""
        self._report(_STEP_OF[stage], 1)

    def timings(self) -> dict[str, float]:
        """The seconds in each stage so far, and their `total`."""
        return {**self._seconds, "total": sum(self._seconds.values())}

    def _report(self, step: int, fraction: float) -> None:
        """Work is reported once it is done, so the stage gets the time since the report before."""
        now = perf_counter()
        self._seconds[self._stage] += now - self._since
        self._since, self._step = now, max(self._step, step)
        completed = sum([*self._weights[:step], fraction * self._weights[step]])
        self._fraction = max(self._fraction, completed / (sum(self._weights) or 1))
        self._progress(self._stage, self._fraction)
