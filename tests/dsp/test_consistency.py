import numpy as np

from tests.separation import drawn
from unmingle.dsp.consistency import consistent_images


def test_the_rest_is_shared_by_power(rng):
    images, spectra = drawn.spectra(rng, 4, 3, 2, 16), drawn.spectra(rng, 6, 2, 16)
    powers = (abs(images) ** 2).sum(axis=2, keepdims=True)
    shares = powers / powers.sum(axis=1, keepdims=True)
    within = images + shares * (spectra[:4] - images.sum(axis=1))[:, None]
    above = shares[2:].mean(axis=0) * spectra[4:, None]
    np.testing.assert_allclose(consistent_images(images, spectra), [*within, *above], atol=1e-5)
