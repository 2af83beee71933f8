"""How much of each moment's sound comes from each position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.separation.talkers.directions import Stretch, Values
from unmingle.separation.talkers.positions import Position, bands_of

_SMOOTHING = (0.5, 1, 0.5)
_LEAST_MASS = 15
"""A cell's shares are shrunk as if it had this much more weight that came from nowhere."""
_WHOLE = 0.5
"""The weight of the equation for the shares' sum."""


@dataclass(frozen=True)
class Projections:
    """Each cell's features along the direction of each position's."""

    along: Values
    """(positions, cells)"""
    lengths: Values
    """What `along` would be if the position sounded alone."""
    moments: Values
    """(positions, bands, positions, bands): the sums of products of the same in each band."""

    @classmethod
    def of(cls, stretch: Stretch, positions: Sequence[Position]) -> Self:
        bands, masses = bands_of(stretch.frequencies), stretch.masses
        centroids = np.stack([each.centroid for each in positions])
        shrinkages = np.stack([each.shrinkage for each in positions])
        roots = np.sqrt([each.strengths(bands) for each in positions])[..., None]
        features, cells = stretch.features, masses.shape[1]
        slices = [slice(each[0], each[-1] + 1) for each in map(np.flatnonzero, bands)]
        products = np.stack(
            [
                centroids[:, b].reshape(len(roots), -1) @ features[b].reshape(-1, cells)
                for b in slices
            ],
            axis=1,
        )
        counts = np.stack([shrinkages[:, b] @ masses[b] for b in slices], axis=1)

        def summed(values: Values) -> Values:
            return np.asarray(ndimage.convolve1d(values.sum(axis=1), _SMOOTHING))

        whole = summed(counts * roots) + _LEAST_MASS * roots.mean(axis=1)
        lengths = (summed(counts * roots**2) + _LEAST_MASS * np.square(roots).mean(axis=1)) / whole
        by_band = products / (roots * np.sqrt(counts + 1))
        by_band -= (
            np.sqrt(counts)
            * by_band.sum(axis=2, keepdims=True)
            / (np.sqrt(counts).sum(axis=2, keepdims=True) + 1)
        )
        flat = by_band.reshape(-1, cells)
        moments = (flat @ flat.T).reshape(2 * by_band.shape[:2]) / (masses.sum() + 1)
        return cls(summed(products) / whole, lengths, moments)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Those of consecutive stretches."""
        along = np.hstack([each.along for each in parts])
        lengths = np.hstack([each.lengths for each in parts])
        return cls(along, lengths, np.mean([each.moments for each in parts], axis=0))

    def shares(self, likeness: Values, kept: Sequence[int], whole: Values | None = None) -> Values:
        """(kept, cells), from 0 to 1, if those are all the positions that there are.

        The features of two who talk at once may cancel. Then what the shares should sum to in each
        cell, the `whole`, tells that from silence.
        """
        gram, along, lengths = likeness[np.ix_(kept, kept)], self.along[kept], self.lengths[kept]
        if whole is not None:
            usual = lengths.mean(axis=1)
            row = _WHOLE * np.median(usual) / usual
            gram = gram + np.outer(row, row)
            along = along + np.outer(row, _WHOLE * np.median(usual) * whole)
        return np.asarray(np.minimum(non_negative(gram, along) / lengths, 1))


def non_negative(gram: Values, targets: Values, allowed: Flags | None = None) -> Values:
    """Non-negative least squares for each column of `targets`, by coordinate descent.

    `gram` is an estimate, and is first made positive definite. Amounts not `allowed` stay 0.
    """
    values, vectors = np.linalg.eigh(gram)
    gram = (vectors * np.maximum(values, 0.03)) @ vectors.T
    amounts = np.zeros_like(targets)
    for _ in range(20):
        for row, weights in enumerate(gram):
            amount = np.maximum(amounts[row] + (targets[row] - weights @ amounts) / weights[row], 0)
            amounts[row] = amount if allowed is None else amount * allowed[row]
    return amounts
