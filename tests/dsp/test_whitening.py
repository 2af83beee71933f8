import numpy as np

from tests.separation import drawn
from unmingle.dsp.whitening import Whitening, mix


def test_mix_is_a_matrix_product(rng):
    matrices, spectra = drawn.gaussian(rng, 300, 2, 3), drawn.spectra(rng, 300, 3, 32)
    np.testing.assert_allclose(mix(matrices, spectra), matrices @ spectra, atol=1e-5)


def test_whitened_spectra_have_unit_covariance_and_come_back(rng):
    spectra = mix(drawn.columns(rng, 5, 3, 3), drawn.spectra(rng, 5, 3, 64))
    whitening = Whitening.fit(spectra, 3)
    white = whitening(spectra)
    np.testing.assert_allclose(white @ white.conj().mT / 64, [np.eye(3)] * 5, atol=1e-4)
    np.testing.assert_allclose(whitening.backward @ white, spectra, atol=1e-5)


def test_the_strongest_components_are_kept(rng):
    spectra = mix(drawn.columns(rng, 5, 4, 2), drawn.spectra(rng, 5, 2, 64))
    whitening = Whitening.fit(spectra, 2)
    np.testing.assert_allclose(whitening.backward @ whitening(spectra), spectra, atol=1e-5)
