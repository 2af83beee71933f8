"""Solves `x = A s` at a point with only a subset of the sources active."""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.kernels.compiling import inlined
from unmingle.dsp.kernels.lanes import Lanes, broadcast


@inlined
def solve_subsets(inverses: NDArray[np.complex64], x: Lanes, f: int, t: int, peak: Lanes) -> None:
    """`peak[p]` becomes the solution of subset p, from the inverse of that subset's columns."""
    _, P, M, _ = inverses.shape
    for p in range(P):
        for k in range(M):
            solution = broadcast(0j)
            for m in range(M):
                solution += inverses[f, p, k, m] * x[f, m, t]
            peak[p, k] = solution
