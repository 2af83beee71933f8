"""Means and paired differences. A scene counts once, as its sources' scores are not independent."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from unmingle.comparison.trials import Row, Trial

FIGURES = Row._fields[3:]


class Difference(NamedTuple):
    """Of one method's SDR less another's, in dB, on the scenes that both finished."""

    scenes: int
    mean: float
    margin: float
    """Half of the 95% confidence interval, by Student's t. NaN for one scene."""
    wins: int


class Summary:
    def __init__(self, trials: Iterable[Trial]) -> None:
        self.scenes: dict[str, dict[str, NDArray[np.float64]]] = {}
        """By method and scene: the means of the `FIGURES`."""
        for trial in trials:
            own = self.scenes.setdefault(trial.method, {})
            if trial.rows:
                own[trial.scene] = _means([row[3:] for row in trial.rows])

    def means(self, method: str) -> NDArray[np.float64]:
        return _means(self.scenes[method].values())

    def difference(self, method: str, baseline: str) -> Difference:
        ours, theirs = self.scenes[method], self.scenes[baseline]
        gains = np.array([ours[each][0] - theirs[each][0] for each in ours if each in theirs])
        count, wins = len(gains), np.count_nonzero(gains > 0)
        if count < 2:
            return Difference(count, gains[0] if count else np.nan, np.nan, int(wins))
        margin = stdtrit(count - 1, 0.975) * gains.std(ddof=1) / np.sqrt(count)
        return Difference(count, gains.mean(), margin, int(wins))


def _means(rows: Iterable[Iterable[float]]) -> NDArray[np.float64]:
    """Without the scores that are undefined."""
    table = np.ma.masked_invalid(np.reshape([*map(list, rows)], (-1, len(FIGURES))))
    return np.asarray(table.mean(axis=0).filled(np.nan))
