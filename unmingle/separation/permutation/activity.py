"""When each source is active in each bin, in a form whose inner product is a correlation."""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Permutations, Powers
from unmingle.dsp.kernels.assignment import best_permutation
from unmingle.dsp.kernels.compiling import inlined, kernel
from unmingle.dsp.kernels.lanes import Lanes, broadcast, fill, in_lanes, padded, total
from unmingle.dsp.kernels.rows import add_correlations, add_permuted, scale_to_unit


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
def _sounding(share: Lanes, f: int, t: int) -> Lanes:
    summed = broadcast(0.0)
    for n in range(share.shape[1]):
        summed += share[f, n, t]
    return summed > 0.5


def around_centroids(activity: Powers, first: int, steps: int) -> tuple[Permutations, float]:
    """k-means with one centroid a slot, started from bin `first`; and how well it fits."""
    centroids, sums = np.empty_like(activity[:1]), np.empty_like(activity[:1])
    return _around_centroids(activity, first, steps, centroids, sums)


@kernel
def _around_centroids(
    activities: Powers, first: int, steps: int, for_centroids: Powers, for_sums: Powers
) -> tuple[Permutations, float]:
    activity, centroids, sums = in_lanes(activities), in_lanes(for_centroids), in_lanes(for_sums)
    F, N, _ = activity.shape
    permutations, scores = np.empty((F, N), np.int64), np.empty((N, N))
    for n in range(N):
        permutations[:, n] = n
    fill(sums, 0.0)
    add_permuted(sums, 0, 1.0, activity, first, permutations)
    fit = -np.inf
    for _ in range(steps):
        for n in range(N):
            scale_to_unit(sums, 0, n, centroids)
        fill(sums, 0.0)
        previous, fit = fit, 0.0
        for f in range(F):
            scores.fill(0)
            add_correlations(scores, 1.0, centroids, 0, activity, f)
            fit += best_permutation(scores, permutations[f])
            add_permuted(sums, 0, 1.0, activity, f, permutations)
        if fit - previous <= 1e-4 * abs(fit):
            break
    return permutations, fit


def correlations(
    left: Powers, right: Powers, pairs: NDArray[np.int64] | None = None
) -> NDArray[np.float64]:
    """`left[f] @ right[g].T` for each of the (f, g) `pairs`, or else for each bin with itself."""
    if pairs is None:
        pairs = np.repeat(np.arange(len(left))[:, None], 2, axis=1)
    return _correlations(left, right, np.ascontiguousarray(pairs))


@kernel
def _correlations(left: Powers, right: Powers, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    rows, others, N = in_lanes(left), in_lanes(right), left.shape[1]
    out = np.zeros((len(pairs), N, N))
    for pair in range(len(pairs)):
        add_correlations(out[pair], 1.0, rows, pairs[pair, 0], others, pairs[pair, 1])
    return out


@kernel
def normalise(rows: Powers) -> None:
    """Bring each row to unit length, in place."""
    row = in_lanes(rows)
    for f in range(len(rows)):
        for n in range(rows.shape[1]):
            scale_to_unit(row, f, n, row)
