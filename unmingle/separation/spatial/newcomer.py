"""Follows a talker who moves.

A move of a hand's breadth changes a room's echoes completely, and the talker then fits their own
shapes no better than anyone else's. So each block offers one more cluster, free
to take any shape. If that comes to own whole frames, it is fitted as a source of its own, and its
image goes to the talker whose direct sound comes from nearest to it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unmingle.separation.arrays import (
    TINY,
    Covariances,
    Frequencies,
    Images,
    Powers,
    Spectra,
    power,
)
from unmingle.separation.spatial import tying
from unmingle.separation.spatial.clustering import cluster, posteriors, weighted_shapes
from unmingle.separation.spatial.shapes import Shapes, at_microphones
from unmingle.separation.spatial.smoothing import direct_delays
from unmingle.separation.whitening import Whitening

_SPEECH_HZ = 4000
_STEPS = 6
_OWNED = 0.6
"""The newcomer owns a frame if it has this share of the frame's magnitudes."""
_NOTABLE = 0.03
"""It is there if the frames that it owns hold this share of the block's magnitudes."""
_SECONDS_A_DB = 3e-5
"""How a level difference weighs against a delay. Microphones in one spot have only the first."""


@dataclass(frozen=True)
class Newcomer:
    shapes: Shapes
    """The known sources' and, last, its own."""
    owner: int

    @classmethod
    def find(
        cls, block: Spectra, whitening: Whitening, known: Shapes, frequencies: Frequencies
    ) -> Self | None:
        whitened, band = whitening(block), slice(int(_SPEECH_HZ / frequencies[1]))
        shares = _with_free_cluster(whitened[band], known[band], frequencies)
        magnitudes = np.sqrt(power(block[band]).sum(axis=1))
        its, frames = (shares[:, -1] * magnitudes).sum(axis=0), magnitudes.sum(axis=0)
        if frames[its > _OWNED * frames].sum() <= _NOTABLE * frames.sum() + TINY:
            return None
        shares = _with_free_cluster(whitened, known, frequencies)
        shapes = weighted_shapes(whitened, shares * tying.priors(shares, frequencies) ** 2)
        shapes[:, :-1] = known
        return cls(shapes, _nearest_to_last(at_microphones(shapes, whitening), frequencies))

    def handed_over(self, images: Images) -> Images:
        """The known sources' images, with the newcomer's added to its owner's."""
        images[:, self.owner] += images[:, -1]
        return np.ascontiguousarray(images[:, :-1])


def _with_free_cluster(whitened: Spectra, known: Shapes, frequencies: Frequencies) -> Powers:
    """Each point's shares, by the two strongest components.

    In more of them, a free cluster would fit the moments when two known sources sound together.
    """
    whitened, known = np.ascontiguousarray(whitened[:, :2]), known[..., :2, :2]
    anywhere = np.broadcast_to(np.eye(known.shape[2], dtype=np.complex64), known[:, :1].shape)
    shapes = np.concatenate([known, anywhere], axis=1)
    shares = posteriors(whitened, shapes, None)
    for _ in range(_STEPS):
        shapes[:, :-1] = known
        shares = cluster(whitened, shapes, tying.priors(shares, frequencies))
    return shares


def _nearest_to_last(covariances: Covariances, frequencies: Frequencies) -> int:
    """The source whose delays and levels at the microphones are most like the last one's."""
    levels_db = 10 * np.log10(np.einsum("fnii->ni", covariances).real / len(covariances) + 1e-6)
    places = np.hstack([direct_delays(covariances, frequencies), _SECONDS_A_DB * levels_db])
    return int(np.abs(places[:-1] - places[-1]).sum(axis=1).argmin())
