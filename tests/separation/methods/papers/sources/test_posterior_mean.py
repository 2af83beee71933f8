from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax

from tests.separation import drawn
from unmingle.separation.methods.papers.sources.posterior_mean import PosteriorMean


def plain_posterior_mean(spectra, columns, c, beta):
    bins, channels, sources = columns.shape
    subsets = list(combinations(range(sources), channels))
    peaks = np.zeros((len(subsets), bins, sources, spectra.shape[2]), complex)
    for peak, subset in zip(peaks, subsets, strict=True):
        peak[:, subset] = np.linalg.solve(columns[..., subset], spectra)
    weights = softmax(-beta * (abs(peaks) ** c).sum(axis=2, keepdims=True), axis=0)
    return (weights * peaks).sum(axis=0)


@pytest.mark.parametrize(("channels", "sources"), [(1, 1), (2, 2), (2, 3), (3, 5), (4, 8)])
def test_it_matches_the_plain_sum(rng, channels, sources):
    spectra, columns = drawn.spectra(rng, 3, channels, 21), drawn.columns(rng, 3, channels, sources)
    expected = plain_posterior_mean(spectra, columns, 0.7, 5)
    np.testing.assert_allclose(PosteriorMean(0.7, 5)(spectra, columns), expected, atol=1e-3)


def test_sparse_sources_are_recovered(rng):
    mixing = drawn.columns(rng, 8, 2, 3)
    signals = drawn.gaussian(rng, 8, 3, 512) * rng.gamma(0.2, size=(8, 3, 512))
    error = PosteriorMean()((mixing @ signals).astype(np.complex64), mixing) - signals
    assert np.linalg.norm(error) < 0.25 * np.linalg.norm(signals)


def test_equal_columns_and_silence_give_finite_sources(rng):
    spectra, columns = drawn.spectra(rng, 1, 2, 16), drawn.columns(rng, 1, 2, 3)
    columns[..., 1], spectra[..., 8:] = columns[..., 0], 0
    sources = PosteriorMean()(spectra, columns)
    assert np.isfinite(sources).all()
    assert not sources[..., 8:].any()
