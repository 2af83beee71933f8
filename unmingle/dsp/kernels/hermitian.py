"""Small Hermitian matrices in lanes, and the one place where singular ones are dealt with.

A scratch `A[k, i, j]` is a stack of matrices, of which only the lower triangles, j <= i, are used.
One that is only read may be a plain array, which is the same in every lane.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.kernels.compiling import inlined
from unmingle.dsp.kernels.lanes import Lanes, abs2, broadcast, conj

LOADING = 1e-5
"""Every covariance is kept at unit trace with this much on its diagonal. Any sum of them then has
a condition number that single precision can invert."""

Unrolled: TypeAlias = tuple[int, ...]


def unrolled(channels: int) -> Unrolled:
    """Makes a small size part of a kernel's type, so that its loops unroll into closed forms."""
    return (0,) * channels if channels in (2, 3) else ()


@inlined
def size(known: Unrolled, channels: int) -> int:
    """`channels`, as a constant if `known` holds it."""
    return len(known) if len(known) else channels


@inlined
def condition(covariances: NDArray[np.complex64], f: int, n: int, M: int) -> float:
    """Bring `covariances[f, n]`, a whole matrix, to unit trace and load it. Returns its trace."""
    trace = 1e-30
    for i in range(M):
        covariances[f, n, i, i] = max(covariances[f, n, i, i].real, 0)
        trace += covariances[f, n, i, i].real
    for i in range(M):
        for j in range(i):
            covariances[f, n, i, j] *= 1 / trace
            covariances[f, n, j, i] = np.conj(covariances[f, n, i, j])
        covariances[f, n, i, i] = covariances[f, n, i, i].real / trace + LOADING
    return trace


@inlined
def mend(
    covariances: NDArray[np.complex64], f: int, n: int, M: int, work: NDArray[np.complex128]
) -> None:
    """Shrink a conditioned matrix towards its diagonal until it is safely positive definite.

    A sum of covariances needs none of this, but rounding can spoil a difference.
    """
    doubt = LOADING
    while doubt < 1 and not _definite(covariances, f, n, M, work):
        doubt *= 4
        for i in range(M):
            for j in range(i):
                covariances[f, n, i, j] = covariances[f, n, i, j] * (1 - doubt) if doubt < 1 else 0
                covariances[f, n, j, i] = np.conj(covariances[f, n, i, j])


@inlined
def _definite(
    covariances: NDArray[np.complex64], f: int, n: int, M: int, work: NDArray[np.complex128]
) -> bool:
    """Whether every eigenvalue is above half the loading: by elimination, with that taken off."""
    for i in range(M):
        for j in range(i + 1):
            work[i, j] = covariances[f, n, i, j]
    for p in range(M):
        pivot = work[p, p].real - LOADING / 2
        if not pivot > 0:
            return False
        for i in range(p + 1, M):
            scaled = work[i, p] * (1 / pivot)
            for j in range(p + 1, i + 1):
                work[i, j] -= scaled * np.conj(work[j, p])
    return True


@inlined
def invert(A: Lanes, k: int, M: int, column: Lanes, pivots: Lanes) -> None:
    """Replace `A[k]`, whose trace is about 1, by its inverse. Its determinant is `prod(pivots)`.

    This is Gauss-Jordan elimination in the form that keeps a matrix Hermitian: the sweep operator.
    """
    for p in range(M):
        pivots[p] = max(A[k, p, p].real, LOADING / 2)
        scale = 1 / pivots[p]
        for i in range(M):
            column[i] = A[k, i, p] if i >= p else conj(A[k, p, i])
        for i in range(M):
            scaled = column[i] * scale
            for j in range(i + 1):
                A[k, i, j] -= scaled * conj(column[j])
        for i in range(p):
            A[k, p, i] = conj(column[i]) * scale
        for i in range(p + 1, M):
            A[k, i, p] = column[i] * scale
        A[k, p, p] = broadcast(0j) - scale
    for i in range(M):
        for j in range(i + 1):
            A[k, i, j] *= -1


@inlined
def multiply(A: Lanes, k: int, M: int, x: Lanes, f: int, t: int, out: Lanes) -> None:
    """`out = A[k] @ x[f, :, t]`."""
    for i in range(M):
        product = A[k, i, i].real * x[f, i, t]
        for j in range(i):
            product += A[k, i, j] * x[f, j, t]
        for j in range(i + 1, M):
            product += conj(A[k, j, i]) * x[f, j, t]
        out[i] = product


@inlined
def trace_of_product(A: Lanes, k: int, B: Lanes, g: int, M: int) -> Lanes:
    """`trace(A[k] @ B[g])`."""
    diagonal, below = broadcast(0.0), broadcast(0.0)
    for i in range(M):
        diagonal += A[k, i, i].real * B[g, i, i].real
        for j in range(i):
            below += A[k, i, j].real * B[g, i, j].real + A[k, i, j].imag * B[g, i, j].imag
    return diagonal + 2 * below


@inlined
def accumulate(A: Lanes, k: int, weight: Lanes, B: Lanes, g: int, M: int) -> None:
    """`A[k] += weight * B[g]`."""
    for i in range(M):
        for j in range(i + 1):
            A[k, i, j] += weight * B[g, i, j]


@inlined
def load(A: Lanes, k: int, B: NDArray[np.complex64], g: int, M: int) -> None:
    """`A[k] = B[g]`, in every lane."""
    for i in range(M):
        for j in range(i + 1):
            A[k, i, j] = broadcast(B[g, i, j])


@inlined
def clear(A: Lanes, k: int, M: int) -> None:
    for i in range(M):
        for j in range(i + 1):
            A[k, i, j] = broadcast(0j)


@inlined
def energy(x: Lanes, f: int, t: int, M: int) -> Lanes:
    """The squared length of `x[f, :, t]`."""
    summed = broadcast(0.0)
    for m in range(M):
        summed += abs2(x[f, m, t])
    return summed
