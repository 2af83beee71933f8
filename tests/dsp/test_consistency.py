import numpy as np

from tests.separation import drawn
from unmingle.dsp.consistency import make_consistent


def test_the_rest_is_shared_by_power(rng):
    images, spectra = drawn.spectra(rng, 4, 3, 2, 16), drawn.spectra(rng, 4, 2, 16)
    powers = (abs(images) ** 2).sum(axis=2, keepdims=True)
    shares = powers / powers.sum(axis=1, keepdims=True)
    within = images + shares * (spectra - images.sum(axis=1))[:, None]
    np.testing.assert_allclose(make_consistent(images, spectra), shares[:, :, 0], atol=1e-5)
    np.testing.assert_allclose(images, within, atol=1e-5)
