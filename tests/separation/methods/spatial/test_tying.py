import numpy as np

from tests.separation import drawn
from unmingle.separation.methods.spatial.tying import Tying
from unmingle.separation.permutation.applying import permuted

FREQUENCIES = drawn.frequencies(513)


def turns(rng):
    """Shares in which one source owns all bins of a frame."""
    return np.tile(np.eye(3, dtype=np.float32)[:, rng.integers(3, size=32)], (513, 1, 1))


def test_a_bin_in_the_wrong_order_starts_afresh_from_its_neighbours(rng):
    shares, shuffles = turns(rng), drawn.permutations(rng, 513, 3)
    permutations = shuffles.argsort(axis=1)
    permutations[::20] = permutations[::20, [1, 2, 0]]
    found = Tying().consensus(permuted(shares, shuffles), permutations, FREQUENCIES)
    np.testing.assert_allclose(found, shares, atol=0.05)


def test_a_prior_comes_from_the_other_bins_and_rules_nobody_out(rng):
    shares = turns(rng)
    before = Tying().priors(shares, FREQUENCIES)
    np.testing.assert_array_equal(before.argmax(axis=1), shares.argmax(axis=1))
    assert before.min() > 1e-4
    shares[200] = shares[200, ::-1]
    after = Tying().priors(shares, FREQUENCIES)
    np.testing.assert_array_equal(after[200], before[200])
    assert not np.array_equal(after[201], before[201])
