import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from unmingle.dsp.kernels.assignment import best_permutation


@pytest.mark.parametrize("size", range(1, 9))
def test_finds_the_best_matching_even_among_ties(rng, size):
    for scores in [*rng.normal(size=(50, size, size)), *rng.integers(3, size=(50, size, size))]:
        order = np.empty(size, np.int64)
        found = best_permutation(scores.astype(float), order)
        assert sorted(order) == list(range(size))
        assert found == pytest.approx(scores[range(size), order].sum())
        assert found == pytest.approx(scores[linear_sum_assignment(scores, maximize=True)].sum())
