"""Positions from which sound comes, and how alike two of them are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Frequencies
from unmingle.dsp.kernels.lanes import padded
from unmingle.separation.methods.spatial.cacgmm import weighted_scms
from unmingle.separation.talkers.directions import Stretch, Values, as_features

BAND_EDGES_HZ = (0, 350, 650, 1100, 1700, 2600)
_MOST_MICROPHONES = 8
_HALF_FRAMES = 16
"""The frames of a position go to one half and the other in runs of about this many."""


@dataclass(frozen=True)
class Position:
    """Sums over the points that came from it.

    They are kept in two halves, whose errors are independent. So their product says how strong
    the position's mean feature is, with no bias from how few points there were.
    """

    sums: Values
    """(2, bins, numbers), of the features."""
    masses: Values
    """(2, bins), of the weights."""
    scms: NDArray[np.complex64]
    """(bins, microphones, microphones), of `u u^H` between some of the microphones themselves."""
    frames: NDArray[np.intp]
    """Of the recording."""

    @classmethod
    def of(cls, stretch: Stretch, frames: NDArray[np.intp], shares: Values | float = 1) -> Self:
        """From these frames, of whose (bins, frames) points it may have only `shares`."""
        weights = padded((stretch.weights.take(frames, axis=1) * shares)[:, None])
        runs = max(2, 2 * round(len(frames) / _HALF_FRAMES / 2))
        half = np.arange(weights.shape[2]) * runs // len(frames) % 2
        halves = weights * (half == np.arange(2)[:, None])
        masses = halves.sum(axis=2)
        means = weighted_scms(padded(stretch.directions.take(frames, axis=2)), halves)
        sums = as_features(means) * masses[..., None]
        step = -(-stretch.spectra.shape[1] // _MOST_MICROPHONES)
        scms = weighted_scms(padded(stretch.spectra[:, ::step].take(frames, axis=2)), weights)[:, 0]
        scms *= masses.sum(axis=1)[:, None, None]
        return cls(sums.swapaxes(0, 1), masses.T, scms, stretch.first + frames)

    def __add__(self, other: "Position") -> "Position":
        sums, masses = self.sums + other.sums, self.masses + other.masses
        return Position(sums, masses, self.scms + other.scms, np.union1d(self.frames, other.frames))

    @cached_property
    def mass(self) -> float:
        return float(self.masses.sum())

    @cached_property
    def centroid(self) -> Values:
        """(bins, numbers): the mean feature, shrunk in bins that had few points."""
        return np.asarray(self.sums.sum(axis=0) / (self.masses.sum(axis=0)[:, None] + 2))

    @cached_property
    def shrinkage(self) -> Values:
        """(bins,)"""
        return np.asarray(self.masses.sum(axis=0) / (self.masses.sum(axis=0) + 2))

    @cached_property
    def agreement(self) -> float:
        """The mean cosine between the features of two of its points in one bin."""
        bins, numbers = self.sums.shape[1:]
        return float(self.strengths(np.ones((1, bins), np.float32))[0] / (1 - numbers**-0.5 + TINY))

    def strengths(self, bands: Values) -> Values:
        """(bands,): the squared length of the true mean feature."""
        first, second = self.sums / (self.masses[..., None] + 1)
        shrinkage = (self.masses / (self.masses + 1)).prod(axis=0)
        products = np.vecdot(first, second)
        overall = products.sum() / (shrinkage.sum() + 1)
        by_band = (bands @ products + 5 * overall) / (bands @ shrinkage + 5)
        return np.asarray(np.maximum(by_band, 2e-3))


def bands_of(frequencies: Frequencies) -> Values:
    """(bands, bins): 1 where a bin lies in a band."""
    band = np.searchsorted(BAND_EDGES_HZ, frequencies, "right") - 1
    return np.asarray(band == np.arange(len(BAND_EDGES_HZ))[:, None], np.float32)


@dataclass(frozen=True)
class Likeness:
    """The cosines between the true mean features of positions. Each is 1 to itself."""

    products: Values
    """(bands, positions, positions)"""
    norms: Values

    @classmethod
    def of(cls, positions: Sequence[Position], frequencies: Frequencies) -> Self:
        bands = bands_of(frequencies)
        centroids = np.stack([each.centroid for each in positions], axis=1)
        shrinkages = np.stack([each.shrinkage for each in positions])
        lengths = np.sqrt([each.strengths(bands) for each in positions]).T
        common = (shrinkages * bands[:, None]) @ shrinkages.T
        norms = (common + 1) * lengths[:, None] * lengths[..., None]
        products = np.tensordot(bands, centroids @ centroids.mT, 1)
        return cls(np.where(np.eye(len(positions), dtype=bool), norms, products), norms)

    @property
    def by_band(self) -> Values:
        return np.asarray(self.products / self.norms).clip(-1.2, 1.2)

    @property
    def overall(self) -> Values:
        return np.asarray(self.products.sum(axis=0) / self.norms.sum(axis=0)).clip(-1.2, 1.2)
