"""How long a job has left, by its recent pace."""

from collections import deque

_MEMORY_SECONDS = 30
"""Stages differ in pace, so what came earlier says little of what is left."""
_FEWEST_SECONDS = 1.5


class EtaEstimator:
    def __init__(self) -> None:
        self._readings: deque[tuple[float, float]] = deque()

    def seconds_left(self, now: float, fraction: float) -> float | None:
        """Take a reading. None until the readings show a pace."""
        self._readings.append((now, fraction))
        while now - self._readings[0][0] > _MEMORY_SECONDS:
            self._readings.popleft()
        then, earlier = self._readings[0]
        if now - then < _FEWEST_SECONDS or fraction <= earlier:
            return None
        return round((1 - fraction) * (now - then) / (fraction - earlier), 1)
