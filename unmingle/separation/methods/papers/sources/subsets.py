"""The peaks of the posterior: the solutions of `x = A s` in which only M sources are not zero."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Columns, adjoint

_RIDGE = 1e-9
"""Keeps every subset solvable. Nearly equal columns give a large solution, and so an unlikely one.
Exactly equal ones give the least-squares fit: that is small and may win, though it leaves part of x
unexplained. The engine shares out that part."""


def all_subsets(sources: int, channels: int) -> NDArray[np.int64]:
    """(subsets, channels): every choice of as many sources as there are channels."""
    return np.array(list(combinations(range(sources), channels)), np.int64)


def subset_inverses(columns: Columns, subsets: NDArray[np.int64]) -> NDArray[np.complex64]:
    """(bins, subsets, channels, channels): the inverse of each subset's columns."""
    square = columns[:, :, subsets].transpose(0, 2, 1, 3)
    gram = adjoint(square) @ square + _RIDGE * np.eye(columns.shape[1])
    return np.ascontiguousarray(np.linalg.solve(gram, adjoint(square)), np.complex64)
