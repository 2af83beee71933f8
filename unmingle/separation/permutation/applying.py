"""Choosing each bin's permutation from scores, and applying permutations."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Permutations
from unmingle.dsp.kernels.assignment import best_permutation
from unmingle.dsp.kernels.compiling import kernel

Scalar = TypeVar("Scalar", bound=np.generic)


def identity(bins: int, sources: int) -> Permutations:
    """The permutations that leave every bin as it is."""
    return np.tile(np.arange(sources), (bins, 1))


def permuted(array: NDArray[Scalar], permutations: Permutations) -> NDArray[Scalar]:
    """A (bins, sources, ...) array with each bin's sources in their slots."""
    return array[np.arange(len(array))[:, None], permutations]


@kernel
def best_permutations(scores: NDArray[np.float64]) -> Permutations:
    """The permutations with the greatest sum of `scores[bin, slot, source]`."""
    permutations = np.empty(scores.shape[:2], np.int64)
    for f in range(len(scores)):
        best_permutation(scores[f], permutations[f])
    return permutations
