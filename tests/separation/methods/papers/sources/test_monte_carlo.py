import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.special import softmax

from tests.separation import drawn
from unmingle.separation.methods.papers.sources.monte_carlo import MonteCarlo, prior_draws
from unmingle.separation.methods.papers.sources.posterior_mean import PosteriorMean


def mean_over_a_grid(point, mixing, c, beta):
    axis = np.linspace(-8, 8, 500)
    grid = (axis + 1j * axis[:, None]).reshape(1, -1)
    sources = np.linalg.pinv(mixing) @ point[:, None] + null_space(mixing) @ grid
    return sources @ softmax(-beta * (abs(sources) ** c).sum(axis=0))


def test_it_agrees_with_integration_over_the_null_space(rng):
    spectra, columns = drawn.spectra(rng, 1, 2, 5), drawn.columns(rng, 1, 2, 3)
    columns[..., 1] = (columns[..., 0] + columns[..., 1]) / 2  # The peaks' volumes now differ.
    expected = [mean_over_a_grid(point, columns[0], 0.7, 4) for point in spectra[0].T]
    found = MonteCarlo(200_000, 0.7, 4)(spectra, columns)
    np.testing.assert_allclose(found[0].T, expected, atol=0.015)


@pytest.mark.parametrize(("channels", "sources"), [(1, 1), (2, 2), (2, 4), (3, 5)])
def test_the_estimate_solves_the_mixture(rng, channels, sources):
    spectra, columns = drawn.spectra(rng, 5, channels, 21), drawn.columns(rng, 5, channels, sources)
    np.testing.assert_allclose(columns @ MonteCarlo(3)(spectra, columns), spectra, atol=1e-4)


def test_on_draws_from_the_prior_it_beats_the_weighted_sum(rng):
    mixing, signals = drawn.columns(rng, 4, 2, 4), prior_draws(rng, (4, 4, 512), 0.5, 8)
    spectra = (mixing @ signals).astype(np.complex64)
    sampled, summed = MonteCarlo(2000)(spectra, mixing), PosteriorMean(0.5, 8)(spectra, mixing)
    assert np.linalg.norm(sampled - signals) < np.linalg.norm(summed - signals)


def test_a_point_gives_the_same_in_any_block(rng):
    spectra, columns = drawn.spectra(rng, 6, 2, 40), drawn.columns(rng, 6, 2, 3)
    whole, part = MonteCarlo()(spectra, columns), MonteCarlo()(spectra[5:, :, 7:], columns[5:])
    np.testing.assert_array_equal(whole[5:, :, 7:], part)
