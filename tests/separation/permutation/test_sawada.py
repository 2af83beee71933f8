import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tests.separation import drawn
from unmingle.separation.permutation.activity import around_centroids, standardised
from unmingle.separation.permutation.applying import best_permutations, identity, permuted
from unmingle.separation.permutation.sawada import Sawada, match_neighbours
from unmingle.separation.stages import Cues


def shuffled_shares(rng, bins, sources, frames=128):
    powers = abs(drawn.gaussian(rng, bins, sources, frames) * drawn.envelopes(rng, sources, frames))
    shuffles = rng.permuted(identity(bins, sources), axis=1)
    shares = powers**2 / (powers**2).sum(axis=1, keepdims=True)
    return permuted(shares, shuffles).astype(np.float32), shuffles


def plain_order(scores):
    return linear_sum_assignment(scores, maximize=True)[1]


def test_standardised_activity_gives_correlations_and_ignores_silence(rng):
    shares, _ = shuffled_shares(rng, 2, 3, 40)
    activity = standardised(np.pad(shares, [(0, 0), (0, 0), (0, 30)]))
    expected = np.corrcoef(shares[0], shares[1])[:3, 3:]
    np.testing.assert_allclose(activity[0] @ activity[1].T, expected, atol=1e-5)


def test_best_orders_matches_scipy(rng):
    scores = rng.normal(size=(20, 4, 4))
    np.testing.assert_array_equal(best_permutations(scores), [plain_order(each) for each in scores])


def test_the_global_step_matches_a_plain_one(rng):
    activity = standardised(shuffled_shares(rng, 30, 3)[0])
    centroids = activity[7]
    for _ in range(2):
        permutations = np.array([plain_order(centroids @ each.T) for each in activity])
        fit = (permuted(activity, permutations) * centroids).sum()
        centroids = permuted(activity, permutations).sum(axis=0)
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True)
    found, found_fit = around_centroids(activity, 7, 2)
    np.testing.assert_array_equal(found, permutations)
    assert found_fit == pytest.approx(fit, rel=1e-4)


def test_the_local_step_matches_a_plain_one(rng):
    activity = standardised(shuffled_shares(rng, 30, 3)[0])
    expected, found = identity(30, 3), identity(30, 3)
    for f in range(30):
        near = [*range(f - 3, f + 4), *range(f // 2 - 1, f // 2 + 2), *range(2 * f - 1, 2 * f + 2)]
        neighbours = sum(activity[g, expected[g]] for g in near if 0 <= g < 30 and g != f)
        expected[f] = plain_order(neighbours @ activity[f].T)
    match_neighbours(activity, found, 1)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("sources", [2, 3, 8])
def test_a_known_order_is_recovered(rng, sources):
    shares, shuffles = shuffled_shares(rng, 100, sources, 512)
    cues = Cues(shares, np.ones((100, sources, 2, 2), complex), drawn.frequencies(100))
    slotted = permuted(shuffles, Sawada()(cues, rng=rng))
    assert (slotted == slotted[0]).all()
