"""Says from a fit's contrasts whether it has more sources than the recording.

`python -m benchmarks.counting_fit` fits the weights and writes `judge.npz`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

WEIGHTS = Path(__file__).with_name("judge.npz")


@dataclass(frozen=True)
class Judge:
    """A few small networks, each of which gives a pair's log odds of being one source."""

    means: Values
    spreads: Values
    first: Values
    """(networks, measures + 1, 1 + hidden units). The last row is the bias, and the first column
    goes straight to the output."""
    second: Values
    """(networks, hidden units, 1)"""

    def __call__(self, contrasts: Values) -> float:
        """The log odds that the fit has too many sources. One such pair is enough."""
        sums = inputs(contrasts, self.means, self.spreads) @ self.first
        pairs = sums[..., :1] + np.tanh(sums[..., 1:]) @ self.second
        return float(np.logaddexp.reduce(pairs, axis=1).mean())


def inputs(contrasts: Values, means: Values, spreads: Values) -> Values:
    """Standard scores, cut off so that no odd measure outvotes the rest, and a 1 for the bias."""
    return np.column_stack([np.clip((contrasts - means) / spreads, -4, 4), np.ones(len(contrasts))])


@cache
def fitted_judge() -> Judge:
    with np.load(WEIGHTS) as arrays:
        return Judge(**arrays)
