from itertools import combinations

import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.kernels.lanes import padded
from unmingle.separation.methods.papers.columns.known import KnownMixing
from unmingle.separation.methods.papers.columns.ml_gradient import MlGradient


def plain_likelihood(spectra, columns, c, beta, delta):
    _, channels, sources = columns.shape
    heights = []
    for subset in combinations(range(sources), channels):
        square = columns[..., subset]
        costs = (abs(np.linalg.solve(square, spectra)) ** 2 + delta) ** (c / 2)
        heights.append(-beta * costs.sum(axis=1) - 2 * np.log(abs(np.linalg.det(square)))[:, None])
    return np.max(heights, axis=0).sum(axis=1)


@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (3, 5)])
def test_the_likelihood_and_its_slope_match_the_plain_ones(rng, channels, sources):
    spectra, columns = drawn.spectra(rng, 3, channels, 21), drawn.columns(rng, 3, channels, sources)
    constants = {"c": 0.7, "beta": 5, "delta": 0.01}
    heights, slopes = MlGradient(**constants).likelihood(padded(spectra), columns)
    np.testing.assert_allclose(heights, plain_likelihood(spectra, columns, **constants), rtol=1e-4)

    nudge = 1e-7 * drawn.gaussian(rng, *columns.shape)
    after, before = (plain_likelihood(spectra, columns + d, **constants) for d in (nudge, -nudge))
    rise = 2 * (slopes.conj() * nudge).real.sum(axis=(1, 2))
    np.testing.assert_allclose(rise, (after - before) / 2, rtol=1e-2)


@pytest.mark.parametrize(("channels", "sources"), [(2, 3), (3, 4)])
def test_it_climbs_to_a_known_matrix_from_a_wrong_start(rng, channels, sources):
    spectra, mixing, _ = drawn.instantaneous(rng, 10, channels, sources, frames=1024)
    mixture, start = drawn.whitened(spectra), mixing + 0.2 * drawn.gaussian(rng, *mixing.shape)
    found = MlGradient(start=KnownMixing(start))(mixture, sources, rng=rng).columns
    error = drawn.column_error_db(mixture.whitening.backward @ found, mixing)
    assert error < drawn.column_error_db(start, mixing) - 10


def test_silence_leaves_unit_columns(rng):
    mixture = drawn.whitened(np.zeros((2, 2, 32), np.complex64))
    found = MlGradient()(mixture, 3, rng=rng).columns
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1)
