"""The time that each stage takes, read from the stage names that pass through a progress hook."""

from collections import defaultdict
from time import perf_counter

from unmingle.base.progress import Progress


class Stopwatch:
    """A progress hook that times stages, and passes on a fraction that never falls.

    Work is reported once it is done, so each call's stage gets the time since the call before.
    """

    def __init__(self, progress: Progress, first_stage: str) -> None:
        self._progress = progress
        self._stage = first_stage
        self._fraction = 0.0
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._since = perf_counter()
        self(first_stage, 0)

    def __call__(self, stage: str, fraction: float) -> None:
        now = perf_counter()
        self._seconds[stage] += now - self._since
        self._stage, self._since = stage, now
        self._fraction = min(max(self._fraction, fraction), 1.0)
        self._progress(stage, self._fraction)

    def finish(self) -> dict[str, float]:
        """Report the end. Gives the seconds in each stage, and their `total`."""
        self(self._stage, 1)
        return {**self._seconds, "total": sum(self._seconds.values())}
