"""How much of a target lies in the span of some signals' delayed copies, from correlations alone.

The copies' Gram matrix G is block Toeplitz. With G = L L' and d the copies' inner products with
the target, the energy of the projection is |inv(L) d|^2. The generalised Schur algorithm (Kailath
and Sayed, 1995) yields L one block column at a time, in taps^2 steps where Cholesky's takes
taps^3, and never holds G or L. Its hyperbolic rotations are in the mixed form, which is the
stable one (Bojanczyk, Brent, de Hoog and Sweet, 1995).
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported

LOADINGS = (1e-12, 3e-11, 1e-9, 1e-7, 1e-4)
"""Relative to each signal's energy. The first lies far under the noise of a 16-bit recording."""


def projected_energies(
    among: NDArray[np.float64], against: NDArray[np.float64], progress: Progress = unreported
) -> NDArray[np.float64]:
    """The energy of each target's least-squares fit by filtered signals, as (targets,).

    `among` is (taps, signals, signals) and `against` is (taps, signals, targets). Entry [k, i, j]
    is the inner product of signal i, delayed by k, with signal or target j.

    The signals may be dead, copies of each other or band-limited, and then G is singular. So its
    diagonal is raised by the least of `LOADINGS` that lets it be factored.
    """
    norms = np.sqrt(np.diagonal(among[0]))
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    among, against = among * np.outer(scales, scales), against * scales[:, None]
    for loading in LOADINGS[:-1]:
        with suppress(np.linalg.LinAlgError):
            return _schur(among, against, loading, progress)
    return _schur(among, against, LOADINGS[-1], progress)


def _schur(
    among: NDArray[np.float64], against: NDArray[np.float64], loading: float, progress: Progress
) -> NDArray[np.float64]:
    """u and v generate the part of G that is still to be factored: G - Z G Z' = u'u - v'v, with Z
    the shift by one block. Whenever v's first block is zero, u' is L's next block column.
    """
    taps, signals, targets = against.shape
    first_row = among.reshape(-1, signals).T + loading * np.eye(signals, taps * signals)
    root = np.linalg.cholesky(first_row[:, :signals])
    u = np.linalg.solve(root, first_row).astype(np.float64)
    v = u
    remainder = against.reshape(-1, targets)
    energies = np.zeros(targets)
    for tap in range(taps):
        progress(Stage.SCORING, 1 - (1 - tap / taps) ** 2)
        if tap:
            u, v = _rotate(u[:, :-signals], v[:, signals:])
        coordinates = np.linalg.solve(u[:, :signals].T, remainder[:signals])
        energies += np.square(coordinates).sum(axis=0)
        remainder = remainder[signals:] - u[:, signals:].T @ coordinates
    return energies


def _rotate(
    u: NDArray[np.float64], v: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Zeroes v's first block and keeps u'u - v'v. The SVD makes that one rotation a row."""
    signals = len(u)
    left, sines, right = np.linalg.svd(np.linalg.solve(u[:, :signals].T, v[:, :signals].T))
    if sines.max() >= 1:
        raise np.linalg.LinAlgError("The Gram matrix is not positive definite.")
    sines = sines[:, None]
    cosines = np.sqrt((1 - sines) * (1 + sines))
    u, v = left.T @ u, right @ v
    u -= sines * v
    u /= cosines
    v *= cosines
    v -= sines * u
    return u, v
