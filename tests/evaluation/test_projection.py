import numpy as np
import pytest

from unmingle.evaluation.projection import projected_energies


@pytest.mark.parametrize("dependent", [False, True])
def test_agrees_with_plain_least_squares(dependent):
    rng = np.random.default_rng(0)
    taps, samples = 12, 200
    signals = np.zeros((samples + taps, 3))
    signals[: samples - 2] = rng.standard_normal((samples - 2, 3)).cumsum(axis=0) * [1, 1e-6, 1e3]
    if dependent:
        signals[:, 2] = np.roll(signals[:, 0], 2)
    targets = rng.standard_normal((samples + taps, 4))
    delayed = np.stack([np.roll(signals, tap, axis=0).T for tap in range(taps)])

    basis = delayed.reshape(3 * taps, -1).T
    fits = basis @ np.linalg.lstsq(basis, targets)[0]

    energies = projected_energies(delayed @ signals, delayed @ targets)
    np.testing.assert_allclose(energies, np.square(fits).sum(axis=0), rtol=1e-6)
