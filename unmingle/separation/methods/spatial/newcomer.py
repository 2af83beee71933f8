"""Finds sound from a place that the excerpts didn't show, as when a talker has moved.

Each block offers one more cluster, free to take any shape. If that comes to own whole frames, it is
a new place, and belongs to the talker of the nearest known one.
"""

from typing import NamedTuple

import numpy as np

from unmingle.dsp.arrays import Frequencies, Powers, Spectra, power
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.spatial import positions
from unmingle.separation.methods.spatial import tying
from unmingle.separation.methods.spatial.cacgmm import cluster, posteriors, weighted_shapes
from unmingle.separation.methods.spatial.scms import Shapes, at_microphones

_STEPS = 8
_FOCUSED = 0.75
"""A free cluster also takes the moments when known sources sound together. Those come from no one
direction, and have less than this share of a known place's focus."""


class Newcomer(NamedTuple):
    shapes: Shapes
    """The known places' and, last, its own."""
    nearest: int


def find_newcomer(
    block: Spectra, whitening: Whitening, known: Shapes, frequencies: Frequencies
) -> Newcomer | None:
    whitened, band = whitening(block), slice(int(positions.SPEECH_HZ / frequencies[1]))
    shares = _with_free_cluster(whitened[band], known[band], frequencies)
    its = shares[:, -1:]
    owned = positions.owned_frames(block[band], its)
    if not owned.any():
        return None
    its *= owned
    *usual, _, focus = _focus(whitened[band], shares)
    if focus < _FOCUSED * max(usual):
        return None
    covariances = [
        at_microphones(known[band], whitening),
        positions.heard_in(block[band], its),
    ]
    apart = positions.distances(np.concatenate(covariances, axis=1), frequencies[band])
    its = _with_free_cluster(whitened, known, frequencies)[:, -1:]
    shapes = np.concatenate([known, weighted_shapes(whitened, its * owned)], axis=1)
    return Newcomer(shapes, int(apart[-1].argmin()))


def _focus(whitened: Spectra, shares: Powers) -> list[float]:
    """How much each cluster's points agree in direction: 0 for not at all, up to 1."""
    shapes = weighted_shapes(np.ascontiguousarray(whitened[:, :2]), shares)
    return list((2 * power(shapes).sum(axis=(2, 3)) - 1).mean(axis=0).tolist())


def _with_free_cluster(whitened: Spectra, known: Shapes, frequencies: Frequencies) -> Powers:
    """Each point's shares, by the two strongest components.

    In more of them, a free cluster would fit the moments when two known sources sound together.
    """
    whitened, known = np.ascontiguousarray(whitened[:, :2]), known[..., :2, :2]
    anywhere = np.broadcast_to(np.eye(known.shape[2], dtype=np.complex64), known[:, :1].shape)
    known = np.concatenate([known, anywhere], axis=1)  # For overlaps, from no one direction.
    shapes = np.concatenate([known, anywhere], axis=1)
    shares = posteriors(whitened, shapes, None)
    for _ in range(_STEPS):
        shapes[:, :-1] = known
        shares = cluster(whitened, shapes, tying.priors(shares, frequencies))
    return shares
