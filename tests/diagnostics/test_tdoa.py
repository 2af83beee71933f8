import numpy as np
import pytest

from unmingle.diagnostics.tdoa import delays_ms
from unmingle.separation.mixing import Mixing

FREQUENCIES = np.linspace(0, 8000, 1025)
DELAYS = np.array([[0, 0.02, -0.33], [0, -4.1, 25.01]])


def mixing(gains=(1, 1, 1), covariances=False):
    phases = np.exp(-2j * np.pi * FREQUENCIES[:, None, None] * DELAYS.T / 1000)
    columns = (phases * np.array(gains)[:, None]).astype(np.complex64)
    full = np.einsum("fin,fjn->fnij", columns, columns.conj()) if covariances else None
    return Mixing(FREQUENCIES, 2048, columns, full)


@pytest.mark.parametrize("covariances", [False, True])
@pytest.mark.parametrize("gains", [(1, 1, 1), (1, -1, 0.01)])
def test_delays_are_found_between_samples_whatever_the_gains(gains, covariances):
    np.testing.assert_allclose(delays_ms(mixing(gains, covariances)), DELAYS, atol=0.001)


def test_a_dead_channel_has_none_and_the_next_takes_its_place():
    expected = DELAYS - DELAYS[:, 1:2]
    expected[:, 0] = np.nan
    np.testing.assert_allclose(delays_ms(mixing((1e-5, 1, 1))), expected, atol=0.001)
