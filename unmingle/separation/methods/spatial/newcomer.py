"""Finds sound from a position that the excerpts didn't show, as when a talker has moved.

Each block offers one more cluster, free to take any SCM. If that comes to own whole frames, it is
a new position, and belongs to the talker of the nearest known one.
"""

from typing import NamedTuple

import numpy as np

from unmingle.dsp.arrays import Frequencies, Powers, Spectra, power
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.spatial import positions
from unmingle.separation.methods.spatial.cacgmm import Cacgmm, weighted_scms
from unmingle.separation.methods.spatial.scms import Scms, at_microphones
from unmingle.separation.methods.spatial.tying import Tying

_STEPS = 8
_FOCUSED = 0.75
"""A free cluster also takes the moments when known sources sound together. Those come from no one
direction, and have less than this share of a known position's focus."""


class Newcomer(NamedTuple):
    scms: Scms
    """The known positions' and, last, its own."""
    nearest: int


def find_newcomer(
    block: Spectra, whitening: Whitening, known: Scms, frequencies: Frequencies
) -> Newcomer | None:
    whitened, band = whitening(block), slice(int(positions.SPEECH_HZ / frequencies[1]))
    posteriors = _with_free_cluster(whitened[band], known[band], frequencies)
    its = posteriors[:, -1:]
    owned = positions.owned_frames(block[band], its)
    if not owned.any():
        return None
    its *= owned
    *usual, _, focus = _focus(whitened[band], posteriors)
    if focus < _FOCUSED * max(usual):
        return None
    covariances = [
        at_microphones(known[band], whitening),
        positions.heard_in(block[band], its),
    ]
    apart = positions.distances(np.concatenate(covariances, axis=1), frequencies[band])
    its = _with_free_cluster(whitened, known, frequencies)[:, -1:]
    scms = np.concatenate([known, weighted_scms(whitened, its * owned)], axis=1)
    return Newcomer(scms, int(apart[-1].argmin()))


def _focus(whitened: Spectra, posteriors: Powers) -> list[float]:
    """How much each cluster's points agree in direction: 0 for not at all, up to 1."""
    scms = weighted_scms(np.ascontiguousarray(whitened[:, :2]), posteriors)
    return list((2 * power(scms).sum(axis=(2, 3)) - 1).mean(axis=0).tolist())


def _with_free_cluster(whitened: Spectra, known: Scms, frequencies: Frequencies) -> Powers:
    """Each point's posteriors, by the two strongest components.

    In more of them, a free cluster would fit the moments when two known sources sound together.
    """
    whitened, known = np.ascontiguousarray(whitened[:, :2]), known[..., :2, :2]
    anywhere = np.broadcast_to(np.eye(known.shape[2], dtype=np.complex64), known[:, :1].shape)
    known = np.concatenate([known, anywhere], axis=1)  # For overlaps, from no one direction.
    scms = np.concatenate([known, anywhere], axis=1)
    model = Cacgmm(scms)
    posteriors = model.predict(whitened)
    for _ in range(_STEPS):
        model.scms[:, :-1] = known
        model, posteriors = model.fit(whitened, Tying().priors(posteriors, frequencies))
    return posteriors
