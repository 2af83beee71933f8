import itertools
from itertools import combinations

import numpy as np
import pytest

from unmingle.separation.permutation.applying import identity
from unmingle.separation.permutation.runs import best_runs


def drawn_problem(rng, bands, sources):
    links = rng.normal(size=(bands, bands, sources, sources))
    links[range(bands), range(bands)] = 0
    return links + links.transpose(1, 0, 3, 2), rng.normal(size=(bands, sources, sources))


def plain_total(links, own, permutations):
    pairs = combinations(range(len(own)), 2)
    between = sum(links[i, j, permutations[i], permutations[j]].sum() for i, j in pairs)
    return between + np.take_along_axis(own, permutations[..., None], axis=2).sum()


def plain_move(links, own, permutations):
    """The best of all permutations of all runs."""
    bands, sources = permutations.shape
    candidates = []
    for start, stop in combinations(range(bands + 1), 2):
        for order in itertools.permutations(range(sources)):
            candidates.append(permutations.copy())
            candidates[-1][start:stop] = permutations[start:stop, order]
    return max(candidates, key=lambda each: plain_total(links, own, each))


@pytest.mark.parametrize("sources", [2, 3, 4])
def test_each_move_is_the_best_that_there_is(rng, sources):
    links, own = drawn_problem(rng, 6, sources)
    expected = identity(6, sources)
    for moves in range(1, 5):
        expected = plain_move(links, own, expected)
        np.testing.assert_array_equal(best_runs(links, own, moves), expected)


def test_it_stops_where_no_move_gains(rng):
    links, own = drawn_problem(rng, 8, 3)
    permutations = best_runs(links, own, 10**9)
    np.testing.assert_array_equal(plain_move(links, own, permutations), permutations)
