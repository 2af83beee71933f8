import numba
import numpy as np

from unmingle.dsp.kernels.lanes import in_lanes
from unmingle.dsp.kernels.rows import add_correlations, add_permuted, scale_to_unit


@numba.njit
def correlate(scores, left, right):
    add_correlations(scores, 0.5, in_lanes(left), 0, in_lanes(right), 1)


@numba.njit
def add(target, rows, permutations):
    add_permuted(in_lanes(target), 0, 0.5, in_lanes(rows), 1, permutations)


@numba.njit
def scale(rows):
    for n in range(rows.shape[1]):
        scale_to_unit(in_lanes(rows), 0, n, in_lanes(rows))


def test_correlations_match_numpy(rng):
    left, right = rng.standard_normal((2, 2, 3, 48), np.float32)
    scores = np.ones((3, 3))
    correlate(scores, left, right)
    np.testing.assert_allclose(scores, 1 + 0.5 * left[0] @ right[1].T, atol=1e-5)


def test_rows_are_added_in_their_places(rng):
    target, rows = rng.standard_normal((2, 2, 3, 48), np.float32)
    expected = [target[0] + 0.5 * rows[1, [2, 0, 1]], target[1].copy()]
    add(target, rows, np.array([[0, 1, 2], [2, 0, 1]]))
    np.testing.assert_allclose(target, expected, atol=1e-6)


def test_rows_come_to_unit_length_but_a_silent_one_stays(rng):
    rows = rng.standard_normal((1, 2, 48), np.float32) * np.float32([[7], [0]])
    expected = rows / np.linalg.norm(rows)
    scale(rows)
    np.testing.assert_allclose(rows, expected, atol=1e-6)
