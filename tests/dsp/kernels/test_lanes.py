import numba
import numpy as np

from tests.separation import drawn
from unmingle.dsp.kernels.lanes import (
    abs2,
    broadcast,
    conj,
    exp,
    in_lanes,
    log,
    padded,
    sqrt,
    total_complex,
)


@numba.njit
def arithmetic(complexes, reals, out):
    z, r, result = in_lanes(complexes), in_lanes(reals), in_lanes(out)
    summed = broadcast(0j)
    for t in range(len(z)):
        result[t] = (2 - z[t]) * conj(z[t]) * (1 + 2j) + min(r[t], 0.5) / sqrt(abs2(z[t]) + 1)
        result[t] -= max(0, r[t]) * (r[t] > 1)
        summed += z[t]
    return total_complex(summed)


@numba.njit
def transcendental(values, exponentials, logarithms):
    x, e, ln = in_lanes(values), in_lanes(exponentials), in_lanes(logarithms)
    for t in range(len(x)):
        e[t] = exp(x[t])
        ln[t] = log(e[t])


def test_arithmetic_matches_numpy(rng):
    z, r = drawn.spectra(rng, 64), rng.normal(size=64).astype(np.float32)
    out = np.empty_like(z)
    summed = arithmetic(z, r, out)
    expected = (2 - z) * z.conj() * (1 + 2j) + np.minimum(r, 0.5) / np.sqrt(abs(z) ** 2 + 1)
    np.testing.assert_allclose(out, expected - r * (r > 1), atol=1e-5)
    np.testing.assert_allclose(summed, z.sum(), atol=1e-5)


def test_exp_and_log_are_as_accurate_as_they_say():
    x = np.linspace(-60, 60, 4096, dtype=np.float32)
    exponentials, logarithms = np.empty((2, len(x)), np.float32)
    transcendental(x, exponentials, logarithms)
    np.testing.assert_allclose(exponentials, np.exp(x.astype(float)), rtol=1e-5)
    np.testing.assert_allclose(logarithms, np.log(exponentials.astype(float)), atol=1e-5)


def test_padding_adds_silent_frames():
    assert padded(np.ones((2, 17), np.float32)).tolist() == [[1] * 17 + [0] * 15] * 2
