from itertools import combinations

import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.permutation.activity import correlations
from unmingle.separation.permutation.applying import identity, permuted
from unmingle.separation.permutation.score import Score, ScoreConfig
from unmingle.separation.stages import Cues

BINS = 60


@pytest.fixture
def score(rng):
    frequencies = np.arange(BINS) * 8.0
    covariances = drawn.delayed(frequencies, np.outer([-0.004, 0, 0.003], [0, 1]))
    return Score.of(Cues(drawn.shares(rng, BINS, 3, 40), covariances, frequencies), ScoreConfig())


def plain_links(score, permutations):
    """`[f, g, n, k]`: what slot n of bin f and slot k of bin g get from each other."""
    distances = abs(np.arange(BINS)[:, None] - np.arange(BINS))
    weights = np.mean([(1 - d) / 2 * d ** (distances - 1.0) for d in score.decays], axis=0)
    np.fill_diagonal(weights, 0)
    for f, g in score.harmonic_bins:
        weights[[f, g], [g, f]] += ScoreConfig.harmonic_weight
    slotted = permuted(score.activity, permutations)
    return np.einsum("fg,fnt,gkt->fgnk", weights, slotted, slotted)


def test_correlations_match_numpy(rng):
    left, right = rng.standard_normal((2, 4, 3, 32), np.float32)
    np.testing.assert_allclose(correlations(left, right), left @ right.mT, atol=1e-5)
    found = correlations(left, right, np.array([[0, 3], [2, 1]]))
    np.testing.assert_allclose(found, left[[0, 2]] @ right[[3, 1]].mT, atol=1e-5)


def test_the_scores_between_bins_match_plain_ones(rng, score):
    permutations = drawn.permutations(rng, BINS, 3)
    found = np.take_along_axis(score.between_bins(permutations), permutations[:, None], axis=2)
    np.testing.assert_allclose(found, plain_links(score, permutations).sum(axis=0), atol=1e-5)


def test_a_link_between_bands_is_the_sum_of_those_between_their_bins(rng, score):
    permutations, edges = drawn.permutations(rng, BINS, 3), np.array([0, 1, 7, 20, 45, BINS])
    expected = np.add.reduceat(
        np.add.reduceat(plain_links(score, permutations), edges[:-1]), edges[:-1], 1
    )
    expected[range(5), range(5)] = 0
    np.testing.assert_allclose(score.between_bands(permutations, edges), expected, atol=2e-3)


def test_the_total_counts_each_link_once(rng, score):
    permutations = drawn.permutations(rng, BINS, 3)
    links = plain_links(score, permutations)
    between = sum(links[pair].trace() for pair in combinations(range(BINS), 2))
    within = np.take_along_axis(
        score.within_bins(permutations), permutations[..., None], axis=2
    ).sum()
    assert score.total(permutations) == pytest.approx(
        (between + within) / permutations.size, abs=1e-6
    )


def test_the_true_order_scores_most_under_any_names(score):
    true = identity(BINS, 3)
    assert score.total(true[:, [1, 2, 0]]) == pytest.approx(score.total(true))
    for wrong in (slice(30, 31), slice(20, 40), slice(30, None)):
        permutations = true.copy()
        permutations[wrong] = [1, 0, 2]
        assert score.total(permutations) < score.total(true)
