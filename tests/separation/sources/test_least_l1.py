from itertools import combinations

import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.sources.least_l1 import LeastL1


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


def test_tied_peaks_still_solve_the_mixture(rng):
    spectra, columns = drawn.spectra(rng, 1, 2, 16), drawn.columns(rng, 1, 2, 3)
    columns[..., 1], spectra[..., 8:] = columns[..., 0], 0
    np.testing.assert_allclose(columns @ LeastL1()(spectra, columns), spectra, atol=1e-4)
