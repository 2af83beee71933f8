"""Permutes whole runs of bands, which no move of a single bin can do."""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Permutations
from unmingle.dsp.kernels.assignment import best_permutation
from unmingle.dsp.kernels.compiling import inlined, kernel
from unmingle.separation.permutation.applying import identity

_LEAST_GAIN = 1e-4


def best_runs(links: NDArray[np.float64], own: NDArray[np.float64], moves: int) -> Permutations:
    """Each band's permutation, after permuting again and again whichever run of bands gains most.

    `links[i, j, n, k]` is earned if source n of band i and source k of band j share a slot, and
    `own[i, slot, n]` if source n of band i is in that slot. No band has a link with itself.
    """
    permutations = identity(*own.shape[:2])
    _move_runs(links, own, moves, permutations)
    return permutations


@kernel
def _move_runs(
    links: NDArray[np.float64], own: NDArray[np.float64], moves: int, permutations: Permutations
) -> None:
    N = permutations.shape[1]
    before = np.empty(N, np.int64)
    slotted, earnings = np.empty_like(links), np.empty_like(own)
    for _ in range(moves):
        _put_in_slots(links, own, permutations, slotted, earnings)
        start, stop, permutation = _best_run(slotted, earnings)
        if start == stop:
            break
        for i in range(start, stop):
            for n in range(N):
                before[n] = permutations[i, n]
            for n in range(N):
                permutations[i, n] = before[permutation[n]]


@inlined
def _put_in_slots(
    links: NDArray[np.float64],
    own: NDArray[np.float64],
    permutations: Permutations,
    slotted: NDArray[np.float64],
    earnings: NDArray[np.float64],
) -> None:
    """`slotted` becomes the links between slots, and `earnings[j, n, k]` all that the source in
    slot k of band j would earn in slot n, if no other band moved."""
    K, N = permutations.shape
    for j in range(K):
        for n in range(N):
            for k in range(N):
                earnings[j, n, k] = own[j, n, permutations[j, k]]
    for i in range(K):
        for j in range(K):
            for n in range(N):
                for k in range(N):
                    slotted[i, j, n, k] = links[i, j, permutations[i, n], permutations[j, k]]
                    earnings[j, n, k] += slotted[i, j, n, k]


@inlined
def _best_run(
    slotted: NDArray[np.float64], earnings: NDArray[np.float64]
) -> tuple[int, int, NDArray[np.int64]]:
    """The start, stop and new permutation of the run that gains most. It is empty if none gains.

    Links within a run move with it, so they are taken out of `earnings` as the run widens.
    """
    K, N, _ = earnings.shape
    scores, permutation, best = np.empty((N, N)), np.empty(N, np.int64), np.empty(N, np.int64)
    most, start, stop = _LEAST_GAIN, 0, 0
    for first in range(K - 1, -1, -1):
        scores.fill(0)
        for last in range(first, K):
            staying = bound = 0.0  # The bound spares most runs their assignment problem.
            for n in range(N):
                highest = -np.inf
                for k in range(N):
                    earnings[last, n, k] -= slotted[first, last, n, k] + slotted[last, first, n, k]
                    scores[n, k] += earnings[last, n, k]
                    highest = max(highest, scores[n, k])
                staying += scores[n, n]
                bound += highest
            if bound - staying > most:
                gain = best_permutation(scores, permutation) - staying
                if gain > most:
                    most, start, stop = gain, first, last + 1
                    permutation, best = best, permutation
    return start, stop, best
