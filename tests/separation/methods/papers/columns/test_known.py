import numpy as np
import pytest

from tests.separation import drawn
from unmingle.base.errors import InputError
from unmingle.separation.methods.papers.columns.known import KnownMixing
from unmingle.separation.methods.papers.method import ColumnMethod
from unmingle.separation.methods.papers.sources.least_l1 import LeastL1
from unmingle.separation.permutation.as_given import AsGiven
from unmingle.separation.talkers.found import Talkers


def test_known_columns_left_as_given_come_back_in_their_order(rng):
    spectra, mixing, _ = drawn.instantaneous(rng, 8, 2, 3)
    mixing[1] = mixing[1][:, ::-1]
    method = ColumnMethod(KnownMixing(3j * mixing), LeastL1(), AsGiven())
    model = method.fit(drawn.excerpts(spectra[:6]), Talkers.all_at_once(3), rng=rng)
    np.testing.assert_allclose(model.columns, 1j * mixing[:6], atol=1e-6)


@pytest.mark.parametrize("shape", [(3, 2, 3), (4, 3, 2), (2, 3)])
def test_a_matrix_of_the_wrong_shape_is_refused(rng, shape):
    mixture = drawn.whitened(drawn.spectra(rng, 4, 2, 32))
    with pytest.raises(InputError, match="2 channels, 3 sources"):
        KnownMixing(np.ones(shape))(mixture, 3, rng=rng)


def test_a_matrix_with_a_nan_is_refused(rng):
    mixture = drawn.whitened(drawn.spectra(rng, 4, 2, 32))
    with pytest.raises(InputError, match="NaN"):
        KnownMixing(np.full((4, 2, 3), np.nan))(mixture, 3, rng=rng)
