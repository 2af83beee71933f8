"""Sums and inner products of (bins, sources, frames) arrays in lanes, a bin at a time."""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.kernels.compiling import inlined
from unmingle.dsp.kernels.lanes import Lanes, broadcast, total


@inlined
def add_correlations(
    scores: NDArray[np.float64], weight: float, left: Lanes, i: int, right: Lanes, j: int
) -> None:
    """`scores[n, k] += weight * <left[i, n], right[j, k]>`."""
    _, N, T = left.shape
    for n in range(N):
        for k in range(N):
            product = broadcast(0.0)
            for t in range(T):
                product += left[i, n, t] * right[j, k, t]
            scores[n, k] += weight * total(product)


@inlined
def add_permuted(
    target: Lanes, i: int, weight: float, rows: Lanes, f: int, permutations: NDArray[np.int64]
) -> None:
    """`target[i] += weight * rows[f]`, with bin f's sources in their slots."""
    _, N, T = rows.shape
    for n in range(N):
        for t in range(T):
            target[i, n, t] += weight * rows[f, permutations[f, n], t]


@inlined
def scale_to_unit(rows: Lanes, i: int, n: int, out: Lanes) -> None:
    """`out[i, n]` becomes `rows[i, n]` at unit length."""
    energy = broadcast(1e-12)
    for t in range(rows.shape[2]):
        energy += rows[i, n, t] * rows[i, n, t]
    scale = 1 / np.sqrt(total(energy))
    for t in range(rows.shape[2]):
        out[i, n, t] = rows[i, n, t] * scale
