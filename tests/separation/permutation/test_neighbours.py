import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.permutation.applying import permuted
from unmingle.separation.permutation.neighbours import decays, neighbour_means


@pytest.mark.parametrize("frames", [32, 4000])
@pytest.mark.parametrize("trusted", [slice(None), slice(5, 12)])
def test_the_means_match_plain_ones(rng, trusted, frames):
    values, permutations = drawn.shares(rng, 20, 3, frames), drawn.permutations(rng, 20, 3)
    distances = abs(np.arange(20)[:, None] - np.arange(20))
    weights = np.mean([(1 - d) / 2 * d ** (distances - 1.0) for d in (0.5, 0.9)], axis=0)
    np.fill_diagonal(weights, 0)
    expected = np.tensordot(weights[:, trusted], permuted(values, permutations)[trusted], 1)
    found = neighbour_means(values, permutations, np.array([0.5, 0.9]), trusted, floor=0.01)
    np.testing.assert_allclose(found, expected + 0.01, rtol=1e-5)


@pytest.mark.parametrize("bins", [101, 401])
def test_a_reach_is_in_hertz_whatever_the_window(bins):
    bins_in_reach = 200 / drawn.frequencies(bins)[1]
    assert decays(drawn.frequencies(bins), [200]) ** bins_in_reach == pytest.approx(1 / np.e)
