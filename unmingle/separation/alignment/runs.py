"""Reorders whole runs of bands, which no move of a single bin can do."""

import numpy as np
from numpy.typing import NDArray

from unmingle.separation.arrays import Orders
from unmingle.separation.kernels.assignment import best_order
from unmingle.separation.kernels.compiling import kernel


@kernel
def best_runs(links: NDArray[np.float64], own: NDArray[np.float64], moves: int) -> Orders:
    """Each band's order, after reordering again and again whichever run of bands gains most.

    `links[i, j, n, k]` is earned if source n of band i and source k of band j share a place, and
    `own[i, place, n]` if source n of band i is in that place.
    """
    K, N, _ = own.shape
    orders = np.empty((K, N), np.int64)
    orders[:] = np.arange(N)
    placed, outer = np.empty_like(links), np.empty_like(own)
    scores, order, best = np.empty((N, N)), np.empty(N, np.int64), np.empty(N, np.int64)
    for _ in range(moves):
        for j in range(K):
            for n in range(N):
                for k in range(N):
                    outer[j, n, k] = own[j, n, orders[j, k]]
        for i in range(K):
            for j in range(K):
                for n in range(N):
                    for k in range(N):
                        placed[i, j, n, k] = links[i, j, orders[i, n], orders[j, k]]
                        outer[j, n, k] += placed[i, j, n, k]
        most, start, stop = 1e-4, 0, 0
        for a in range(K - 1, -1, -1):
            scores.fill(0)
            for b in range(a, K):
                # Links within the run a..b move with it, so band b brings only its others.
                for n in range(N):
                    for k in range(N):
                        outer[b, n, k] -= placed[a, b, n, k] + placed[b, a, n, k]
                        scores[n, k] += outer[b, n, k]
                staying = bound = 0.0
                for n in range(N):
                    staying += scores[n, n]
                    highest = scores[n, 0]
                    for k in range(1, N):
                        highest = max(highest, scores[n, k])
                    bound += highest
                if bound - staying > most:
                    gain = best_order(scores, order) - staying
                    if gain > most:
                        most, start, stop = gain, a, b + 1
                        order, best = best, order
        if start == stop:
            break
        for i in range(start, stop):
            for n in range(N):
                order[n] = orders[i, best[n]]
            for n in range(N):
                orders[i, n] = order[n]
    return orders
