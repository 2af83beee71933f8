"""Reorders whole runs of bands, which no move of a single bin can do."""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Orders
from unmingle.dsp.kernels.assignment import best_order
from unmingle.dsp.kernels.compiling import inlined, kernel
from unmingle.separation.permutation.applying import unchanged

_LEAST_GAIN = 1e-4


def best_runs(links: NDArray[np.float64], own: NDArray[np.float64], moves: int) -> Orders:
    """Each band's order, after reordering again and again whichever run of bands gains most.

    `links[i, j, n, k]` is earned if source n of band i and source k of band j share a place, and
    `own[i, place, n]` if source n of band i is in that place. No band has a link with itself.
    """
    orders = unchanged(*own.shape[:2])
    _move_runs(links, own, moves, orders)
    return orders


@kernel
def _move_runs(
    links: NDArray[np.float64], own: NDArray[np.float64], moves: int, orders: Orders
) -> None:
    N = orders.shape[1]
    before = np.empty(N, np.int64)
    placed, earnings = np.empty_like(links), np.empty_like(own)
    for _ in range(moves):
        _put_in_places(links, own, orders, placed, earnings)
        start, stop, order = _best_run(placed, earnings)
        if start == stop:
            break
        for i in range(start, stop):
            for n in range(N):
                before[n] = orders[i, n]
            for n in range(N):
                orders[i, n] = before[order[n]]


@inlined
def _put_in_places(
    links: NDArray[np.float64],
    own: NDArray[np.float64],
    orders: Orders,
    placed: NDArray[np.float64],
    earnings: NDArray[np.float64],
) -> None:
    """`placed` becomes the links between places, and `earnings[j, n, k]` all that the source in
    place k of band j would earn in place n, if no other band moved."""
    K, N = orders.shape
    for j in range(K):
        for n in range(N):
            for k in range(N):
                earnings[j, n, k] = own[j, n, orders[j, k]]
    for i in range(K):
        for j in range(K):
            for n in range(N):
                for k in range(N):
                    placed[i, j, n, k] = links[i, j, orders[i, n], orders[j, k]]
                    earnings[j, n, k] += placed[i, j, n, k]


@inlined
def _best_run(
    placed: NDArray[np.float64], earnings: NDArray[np.float64]
) -> tuple[int, int, NDArray[np.int64]]:
    """The start, stop and new order of the run that gains most. It is empty if none gains.

    Links within a run move with it, so they are taken out of `earnings` as the run widens.
    """
    K, N, _ = earnings.shape
    scores, order, best = np.empty((N, N)), np.empty(N, np.int64), np.empty(N, np.int64)
    most, start, stop = _LEAST_GAIN, 0, 0
    for first in range(K - 1, -1, -1):
        scores.fill(0)
        for last in range(first, K):
            staying = bound = 0.0  # The bound spares most runs their assignment problem.
            for n in range(N):
                highest = -np.inf
                for k in range(N):
                    earnings[last, n, k] -= placed[first, last, n, k] + placed[last, first, n, k]
                    scores[n, k] += earnings[last, n, k]
                    highest = max(highest, scores[n, k])
                staying += scores[n, n]
                bound += highest
            if bound - staying > most:
                gain = best_order(scores, order) - staying
                if gain > most:
                    most, start, stop = gain, first, last + 1
                    order, best = best, order
    return start, stop, best
