"""How far to trust each source when there is no reference, and when to warn of the whole.

`python -m benchmarks.confidence DEVELOPMENT --refit` prints the three fitted constants.
"""

import numpy as np
from scipy.special import expit

from unmingle.base.errors import Notice
from unmingle.diagnostics.features import Features, Values

USEFUL_DB = 6.0
"""The confidence is the chance that a source's true SDR is above this."""

INTERCEPT_DB = -1.22
WEIGHTS = (-0.83, 0.37, 5.39)
"""One for each of the `Features`, in their order."""
SPREAD_DB = 1.77
"""The scale of the logistic distribution of true SDR around the weighted features."""

FADE_DB = (-30.0, -20.0)
"""The confidence fades to 0 over these peak levels: a track so quiet is most likely a spare.
Peaks are used, so that a talker who says little in a long recording isn't taken for one."""
WEAK = 0.5
"""A separation is weak if its confidence, averaged by energy, is below this."""


def confidences(features: Features, peaks: Values) -> Values:
    """From 0 to 1, for sources whose loudest frames have these energies, the greatest being 1."""
    if len(peaks) == 1:
        return np.ones(1)  # The only image is the recording itself.
    chances = expit((INTERCEPT_DB + np.dot(WEIGHTS, features) - USEFUL_DB) / SPREAD_DB)
    audible = np.interp(peaks, 10 ** (np.array(FADE_DB) / 10), [0, 1])
    return np.asarray(chances * audible)


def weakness(confidence: Values, shares: Values) -> list[Notice]:
    """The warning `weak_separation`, if it is due. Quiet tracks have little say in it."""
    overall = np.dot(confidence, shares)
    if overall >= WEAK:
        return []
    detail = (
        f"The tracks probably still hold much of each other: the overall confidence is "
        f"{overall:.2f}. Check the number of sources. Sources in different directions, closer or "
        "more microphones, and a longer recording all help."
    )
    return [Notice("weak_separation", detail)]
