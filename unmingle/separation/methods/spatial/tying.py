"""Ties the bins together: whoever owns the bins around a point most likely owns it too."""

from unmingle.dsp.arrays import Frequencies, Orders, Powers
from unmingle.separation.permutation.applying import unchanged
from unmingle.separation.permutation.neighbours import decays, neighbour_means

_NEAR_HZ = (32, 128)
_WIDE_HZ = (128, 512)


def consensus(shares: Powers, orders: Orders, frequencies: Frequencies) -> Powers:
    """Each point's shares as the nearby bins have them, sharpened.

    A bin's own clusters count for nothing here. So one that was clustered or ordered wrongly
    starts afresh from its neighbours.
    """
    votes = neighbour_means(shares, orders, decays(frequencies, _NEAR_HZ), floor=1e-4)
    votes *= votes * votes
    votes /= votes.sum(axis=1, keepdims=True)
    return votes


def priors(shares: Powers, frequencies: Frequencies, floor: float = 0.01) -> Powers:
    """Each source's mean share of the other bins at that time, in shares that are aligned."""
    orders = unchanged(*shares.shape[:2])
    return neighbour_means(shares, orders, decays(frequencies, _WIDE_HZ), floor=floor)
