from itertools import combinations

import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.methods.papers.sources.least_l1 import LeastL1


def plain_least_l1(spectra, columns):
    bins, channels, sources = columns.shape
    subsets = list(combinations(range(sources), channels))
    peaks = np.zeros((len(subsets), bins, sources, spectra.shape[2]), complex)
    for peak, subset in zip(peaks, subsets, strict=True):
        peak[:, subset] = np.linalg.solve(columns[..., subset], spectra)
    least = abs(peaks).sum(axis=2, keepdims=True).argmin(axis=0, keepdims=True)
    return np.take_along_axis(peaks, least, axis=0)[0]


@pytest.mark.parametrize(("channels", "sources"), [(1, 1), (2, 2), (2, 3), (3, 5), (4, 8)])
def test_it_matches_the_plain_search(rng, channels, sources):
    spectra, columns = drawn.spectra(rng, 3, channels, 21), drawn.columns(rng, 3, channels, sources)
    expected = plain_least_l1(spectra, columns)
    np.testing.assert_allclose(LeastL1()(spectra, columns), expected, atol=1e-4)


def test_a_lone_source_that_ties_two_peaks_is_counted_once():
    columns = np.array([[[1, 0, 0.6], [0, 1, 0.8]]], complex)
    spectra = np.array([[[2j, 0], [0, 0]]], np.complex64)
    np.testing.assert_allclose(LeastL1()(spectra, columns), [[[2j, 0], [0, 0], [0, 0]]], atol=1e-6)
