"""The best one-to-one matching of sources to slots, by the Hungarian method."""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.kernels.compiling import inlined, kernel


@kernel
def best_permutation(scores: NDArray[np.float64], permutation: NDArray[np.int64]) -> float:
    """Fill in the one with the greatest sum of `scores[slot, permutation[slot]]`, and return that.

    Where each slot's favourite is a different source, as it mostly is, that is the answer.
    """
    N = len(scores)
    taken = 0
    for slot in range(N):
        permutation[slot] = 0
        for n in range(1, N):
            if scores[slot, n] > scores[slot, permutation[slot]]:
                permutation[slot] = n
        taken |= 1 << permutation[slot]
    if taken != (1 << N) - 1:
        _hungarian(scores, permutation)
    result = 0.0
    for slot in range(N):
        result += scores[slot, permutation[slot]]
    return result


@inlined
def _hungarian(scores: NDArray[np.float64], permutation: NDArray[np.int64]) -> None:
    """Seat one slot at a time along the cheapest augmenting path. Source N is the path's root."""
    N = len(scores)
    place_price, source_price, slack = np.zeros((3, N + 1))
    holder, previous = np.full((2, N + 1), -1)
    for newcomer in range(N):
        holder[N], source, visited = newcomer, N, 0
        slack[:] = np.inf
        while holder[source] >= 0:
            visited |= 1 << source
            slot, nearest = holder[source], -1
            for n in range(N):
                if not visited >> n & 1:
                    cost = -scores[slot, n] - place_price[slot] - source_price[n]
                    if not cost >= slack[n]:
                        slack[n], previous[n] = cost, source
                    if nearest < 0 or slack[n] < slack[nearest]:
                        nearest = n
            step = slack[nearest]
            for n in range(N + 1):
                if visited >> n & 1:
                    place_price[holder[n]] += step
                    source_price[n] -= step
                else:
                    slack[n] -= step
            source = nearest
        while source != N:
            holder[source], source = holder[previous[source]], previous[source]
    for n in range(N):
        permutation[holder[n]] = n
