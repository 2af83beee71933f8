"""Hierarchical clustering of normalised vectors (Winter, Kellermann, Sawada and Makino, 2007)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import adjoint, power, unit_columns
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.whitening import Mixture
from unmingle.separation.stages import MixingEstimate


@dataclass(frozen=True)
class Hierarchical:
    """Merges a bin's points by average linkage, and stops early so that outliers stay apart.

    The largest of the clusters that remain give the columns.
    """

    points: int = 150
    """How many of a bin's loudest points are clustered. The cost grows with its square."""
    clusters_a_source: int = 5
    """Merging stops at this many clusters for each source."""

    def __call__(
        self,
        mixture: Mixture,
        sources: int,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> MixingEstimate:
        blocks = in_blocks(
            lambda bins: [self.columns(points, sources) for points in mixture.spectra[bins]],
            len(mixture.spectra),
            32,
            progress=progress,
            stage=Stage.ESTIMATING_MIXING,
        )
        return MixingEstimate(np.concatenate(blocks))

    def columns(self, points: NDArray[np.complex64], sources: int) -> NDArray[np.complex128]:
        """The (channels, sources) columns for one bin's (channels, frames) points."""
        loudness = power(points).sum(axis=0)
        loudest = np.argsort(-loudness)[: min(self.points, np.count_nonzero(loudness))]
        if len(loudest) <= sources:
            return _spread(len(points), sources)
        unit = unit_columns(points[:, loudest].astype(np.complex128))
        distances = np.sqrt(np.maximum(1 - np.abs(adjoint(unit) @ unit) ** 2, 0))
        tree = hierarchy.linkage(squareform(distances, checks=False), "average")
        labels = hierarchy.fcluster(tree, sources * self.clusters_a_source, "maxclust")
        sizes = np.bincount(labels)
        largest = np.argsort(-sizes, kind="stable")[: min(sources, np.count_nonzero(sizes))]
        scatter = (unit * (labels == largest[:, None, None])) @ adjoint(unit)
        columns = _spread(len(points), sources)
        columns[:, : len(largest)] = np.linalg.eigh(scatter).eigenvectors[..., -1].T
        return columns


def _spread(channels: int, sources: int) -> NDArray[np.complex128]:
    """Well-separated columns, for sources of which a bin shows nothing."""
    turns = np.outer(np.arange(channels), np.arange(sources)) / sources
    return unit_columns(np.exp(2j * np.pi * turns))
