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
WHOLE = 0.99
"""A lone track with this share of the energy is just the recording."""
WEAK = 0.5
"""A separation is weak if its confidence, averaged by energy, is below this."""


def confidences(features: Features, peaks: Values, alone: float) -> Values:
    """From 0 to 1, for sources whose loudest frames have these energies, the greatest being 1.

    The features may go on to the background's. A lone source has no rival to be measured against,
    and its confidence is the chance that the recording has one talker `alone`.
    """
    audible = np.interp(peaks, 10 ** (np.array(FADE_DB) / 10), [0, 1])
    if np.count_nonzero(audible) == 1:
        return np.asarray(alone * audible)
    chances = expit((INTERCEPT_DB + np.dot(WEIGHTS, features) - USEFUL_DB) / SPREAD_DB)
    return np.asarray(chances[: len(peaks)] * audible)


def weakness(confidence: Values, shares: Values, peaks: Values) -> list[Notice]:
    """The warning `weak_separation`, if it is due. Quiet tracks have little say in it.

    `shares` are of the recording's energy, of which the background has the rest.
    """
    if shares.max() > WHOLE and np.count_nonzero(peaks > 10 ** (FADE_DB[0] / 10)) == 1:
        detail = (
            "One track is all but the recording itself, so nothing was separated. That is right "
            "only for one talker in a quiet room. If there are more, give their number."
        )
        return [Notice("weak_separation", detail)]
    overall = np.dot(confidence, shares) / (shares.sum() or 1)
    if overall >= WEAK:
        return []
    detail = (
        f"The tracks probably still hold much of each other: the overall confidence is "
        f"{overall:.2f}. Check the number of sources. Sources in different directions, closer or "
        "more microphones, and a longer recording all help."
    )
    return [Notice("weak_separation", detail)]
