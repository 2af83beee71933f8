"""Ties the bins together: whoever owns the bins around a point most likely owns it too."""

from dataclasses import dataclass

from unmingle.dsp.arrays import Frequencies, Permutations, Powers
from unmingle.separation.permutation.applying import identity
from unmingle.separation.permutation.neighbours import decays, neighbour_means


@dataclass(frozen=True)
class Tying:
    near_hz: tuple[float, ...] = (32, 128)
    """The reaches of the kernels for `consensus`."""
    wide_hz: tuple[float, ...] = (128, 512)
    """Those for `priors`."""

    def consensus(
        self, posteriors: Powers, permutations: Permutations, frequencies: Frequencies
    ) -> Powers:
        """Each point's posteriors as the nearby bins have them, sharpened.

        A bin's own clusters count for nothing here. So one that was clustered or permuted wrongly
        starts afresh from its neighbours.
        """
        near = decays(frequencies, self.near_hz)
        votes = neighbour_means(posteriors, permutations, near, floor=1e-4)
        votes *= votes * votes
        votes /= votes.sum(axis=1, keepdims=True)
        return votes

    def priors(self, posteriors: Powers, frequencies: Frequencies, floor: float = 0.01) -> Powers:
        """Each source's mean posterior in the other bins at that time. They must be aligned."""
        permutations, wide = identity(*posteriors.shape[:2]), decays(frequencies, self.wide_hz)
        return neighbour_means(posteriors, permutations, wide, floor=floor)
