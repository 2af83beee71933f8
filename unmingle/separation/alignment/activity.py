"""When each source is active in each bin, in a form whose inner product is a correlation."""

import numpy as np
from numpy.typing import NDArray

from unmingle.separation.arrays import Orders, Powers
from unmingle.separation.kernels.assignment import best_order
from unmingle.separation.kernels.compiling import inlined, kernel
from unmingle.separation.kernels.lanes import (
    Lanes,
    broadcast,
    fill,
    in_lanes,
    padded,
    real_scratch,
    total,
)


def standardised(shares: Powers) -> Powers:
    """Each source's shares, centred and at unit length, padded to whole lanes.

    A silent point, where all shares are zero, stays zero, so it counts for nothing.
    """
    shares = padded(shares)
    activity = np.empty_like(shares)
    _standardise(shares, activity)
    return activity


@kernel
def _standardise(shares: Powers, out: Powers) -> None:
    share, activity = in_lanes(shares), in_lanes(out)
    F, N, T = share.shape
    for f in range(F):
        count = broadcast(0.0)
        for t in range(T):
            count += _sounding(share, f, t)
        for n in range(N):
            summed = broadcast(0.0)
            for t in range(T):
                summed += share[f, n, t]
            mean = total(summed) / max(total(count), 1)
            for t in range(T):
                activity[f, n, t] = share[f, n, t] - mean * _sounding(share, f, t)
            scale_to_unit(activity, f, n, activity)


@inlined
def scale_to_unit(rows: Lanes, i: int, n: int, out: Lanes) -> None:
    """`out[i, n]` becomes `rows[i, n]` at unit length."""
    energy = broadcast(1e-12)
    for t in range(rows.shape[2]):
        energy += rows[i, n, t] * rows[i, n, t]
    scale = 1 / np.sqrt(total(energy))
    for t in range(rows.shape[2]):
        out[i, n, t] = rows[i, n, t] * scale


@inlined
def _sounding(share: Lanes, f: int, t: int) -> Lanes:
    summed = broadcast(0.0)
    for n in range(share.shape[1]):
        summed += share[f, n, t]
    return summed > 0.5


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
def add_in_order(target: Lanes, i: int, activity: Lanes, f: int, orders: Orders) -> None:
    """`target[i] += activity[f]`, with bin f's sources in their places."""
    _, N, T = activity.shape
    for n in range(N):
        for t in range(T):
            target[i, n, t] += activity[f, orders[f, n], t]


@kernel
def around_centroids(activities: Powers, first: int, steps: int) -> tuple[Orders, float]:
    """k-means with one centroid a place, started from bin `first`; and how well it fits."""
    activity = in_lanes(activities)
    F, N, T = activity.shape
    centroids, sums = real_scratch((1, N, T)), real_scratch((1, N, T))
    orders, scores = np.empty((F, N), np.int64), np.empty((N, N))
    orders[first] = np.arange(N)
    fill(sums, 0.0)
    add_in_order(sums, 0, activity, first, orders)
    fit = -np.inf
    for _ in range(steps):
        for n in range(N):
            scale_to_unit(sums, 0, n, centroids)
        fill(sums, 0.0)
        previous, fit = fit, 0.0
        for f in range(F):
            scores.fill(0)
            add_correlations(scores, 1.0, centroids, 0, activity, f)
            fit += best_order(scores, orders[f])
            add_in_order(sums, 0, activity, f, orders)
        if fit - previous <= 1e-4 * abs(fit):
            break
    return orders, fit
