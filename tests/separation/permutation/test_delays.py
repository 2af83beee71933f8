import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS
from unmingle.separation.permutation.applying import best_permutations, permuted
from unmingle.separation.permutation.delays import Delays

BINS = 257
FREQUENCIES = drawn.frequencies(BINS)


def shuffled_delays(rng, longest, channels, gain=1.0):
    """Three sources' delays in shuffled bins, and the permutations that undo the shuffle."""
    seconds = longest * np.outer([-0.9, 0.13, 0.71], np.linspace(0, 1, channels))
    shuffles = drawn.permutations(rng, BINS, 3)
    covariances = gain * permuted(drawn.delayed(FREQUENCIES, seconds), shuffles)
    return Delays.of(covariances, FREQUENCIES), shuffles.argsort(axis=1)


def share_right(permutations, truth):
    return (permutations == truth).all(axis=1).mean()


@pytest.mark.parametrize("channels", [2, 3, 32])
@pytest.mark.parametrize("longest", [3e-4, MAX_TDOA_SECONDS])
def test_wrong_bins_are_outvoted(rng, longest, channels):
    delays, truth = shuffled_delays(rng, longest, channels)
    permutations = np.where(rng.random((BINS, 1)) < 0.4, drawn.permutations(rng, BINS, 3), truth)
    assert share_right(best_permutations(delays.scores(permutations)), truth) > 0.85


def test_the_trusted_bins_alone_place_those_beside_them(rng):
    delays, truth = shuffled_delays(rng, 0.003, 3)
    permutations = truth[:, ::-1].copy()
    permutations[60:140] = truth[60:140]
    found = best_permutations(delays.scores(permutations, slice(60, 140)))
    assert share_right(found[40:160], truth[40:160]) > 0.95


def test_the_scale_of_the_covariances_does_not_matter():
    quiet, truth = shuffled_delays(np.random.default_rng(0), 0.003, 2, gain=1e-12)
    loud, _ = shuffled_delays(np.random.default_rng(0), 0.003, 2, gain=1e12)
    np.testing.assert_allclose(quiet.scores(truth), loud.scores(truth), atol=1e-4)


def test_sources_with_one_delay_give_no_cue(rng):
    delays = Delays.of(drawn.delayed(FREQUENCIES, np.tile([0, 0.001], (3, 1))), FREQUENCIES)
    np.testing.assert_allclose(delays.scores(drawn.permutations(rng, BINS, 3)), 0, atol=1e-6)
