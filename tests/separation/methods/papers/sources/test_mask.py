import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.consistency import make_consistent
from unmingle.separation.methods.papers.sources.mask import BinaryMask


def nearest(spectra, columns):
    projections = columns.conj().mT @ spectra
    return projections, abs(projections) == abs(projections).max(axis=1, keepdims=True)


@pytest.mark.parametrize(("channels", "sources"), [(1, 1), (2, 3), (4, 8)])
def test_only_the_nearest_column_gets_its_projection(rng, channels, sources):
    spectra, columns = drawn.spectra(rng, 3, channels, 21), drawn.columns(rng, 3, channels, sources)
    projections, mask = nearest(spectra, columns)
    np.testing.assert_allclose(BinaryMask()(spectra, columns), projections * mask, atol=1e-5)


def test_completed_images_are_the_masked_mixture(rng):
    spectra, columns = drawn.spectra(rng, 3, 2, 32), drawn.columns(rng, 3, 2, 3)
    images = columns.mT[..., None] * BinaryMask()(spectra, columns)[:, :, None]
    make_consistent(whole := np.ascontiguousarray(images, np.complex64), spectra)
    _, mask = nearest(spectra, columns)
    np.testing.assert_allclose(whole, mask[:, :, None] * spectra[:, None], atol=1e-4)


def test_of_equal_columns_only_the_first_gets_a_point(rng):
    spectra, columns = drawn.spectra(rng, 1, 2, 16), drawn.columns(rng, 1, 2, 1).repeat(2, axis=2)
    first, second = BinaryMask()(spectra, columns)[0]
    assert first.all()
    assert not second.any()
