import numba
import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.kernels import hermitian
from unmingle.dsp.kernels.hermitian import LOADING
from unmingle.dsp.kernels.lanes import WIDTH, complex_scratch, in_lanes, real_scratch

SIZES = [1, 2, 3, 8]


@numba.njit
def condition(covariances):
    return hermitian.condition(covariances, 0, 0, covariances.shape[-1])


@numba.njit
def mend(covariances, work):
    hermitian.mend(covariances, 0, 0, len(work), work)


@numba.njit
def solve_sum(covariances, weights, spectra, solutions, pivots, traces):
    """With `S = sum_n weights[n] covariances[n]`: `S^-1 x`, S's pivots, and `tr(S^-1 R_0)`."""
    x, weight = in_lanes(spectra), in_lanes(weights)
    N, M = covariances.shape[1:3]
    R, S = covariances[0], complex_scratch((1, M, M))
    y, pivot = complex_scratch((M,)), real_scratch((M,))
    hermitian.clear(S, 0, M)
    for n in range(N):
        hermitian.accumulate(S, 0, weight[n, 0], R, n, M)
    hermitian.invert(S, 0, M, y, pivot)
    hermitian.multiply(S, 0, M, x, 0, 0, y)
    for m in range(M):
        in_lanes(solutions)[m, 0], in_lanes(pivots)[m, 0] = y[m], pivot[m]
    in_lanes(traces)[0] = hermitian.trace_of_product(S, 0, R, 0, M)


def solved(covariances, weights, x):
    out = np.empty_like(x[0]), np.empty(x.shape[1:], np.float32), np.empty(WIDTH, np.float32)
    solve_sum(covariances.astype(np.complex64), weights.astype(np.float32), x, *out)
    return out


@pytest.mark.parametrize("size", SIZES)
def test_the_algebra_matches_numpy(rng, size):
    covariances = drawn.covariances(rng, 1, size, 3, echo=0.5)
    weights, x = rng.dirichlet([1] * 3, WIDTH).T.copy(), drawn.spectra(rng, 1, size, WIDTH)
    solutions, pivots, traces = solved(covariances, weights, x)
    sums = np.einsum("nt,nij->tij", weights, covariances[0])
    inverses = np.linalg.inv(sums)
    np.testing.assert_allclose(solutions, np.einsum("tij,jt->it", inverses, x[0]), rtol=1e-3)
    np.testing.assert_allclose(pivots.prod(axis=0), np.linalg.det(sums).real, rtol=1e-4)
    np.testing.assert_allclose(traces, np.einsum("tij,ji->t", inverses, covariances[0, 0]), 1e-4)


@pytest.mark.parametrize("gain", [1e-20, 1, 1e20])
def test_conditioning_fills_the_upper_triangle_at_unit_trace(rng, gain):
    covariance = drawn.covariances(rng, 1, 3, 1)
    found = np.tril(gain * covariance).astype(np.complex64)
    assert condition(found) == pytest.approx(gain, rel=1e-5, abs=0)
    np.testing.assert_allclose(found, covariance + LOADING * np.eye(3), atol=LOADING / 20)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("rank", [0, 1])
def test_a_singular_matrix_can_be_inverted_once_conditioned(rng, size, rank):
    column = drawn.spectra(rng, 1, 1, size, rank)
    covariance, x = column @ column.conj().mT, drawn.spectra(rng, 1, size, WIDTH)
    condition(covariance)
    solutions, _, _ = solved(covariance, np.ones((1, WIDTH)), x)
    expected = np.linalg.solve(covariance[0, 0].astype(complex), x[0])
    assert np.linalg.norm(solutions - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("size", [2, 3, 8])
@pytest.mark.parametrize("error", [0, 1e-4, 1e-2, 100])
def test_mending_makes_a_matrix_definite_and_moves_it_no_more_than_it_must(rng, size, error):
    column, noise = drawn.columns(rng, 1, size, 1)[None], drawn.gaussian(rng, size, size)
    found = (column @ column.conj().mT + error * np.tril(noise, -1)).astype(np.complex64)
    condition(found)
    before = found.copy()
    mend(found, np.empty((size, size), complex))
    np.testing.assert_array_equal(found, found.conj().mT)
    assert np.linalg.eigvalsh(found.astype(complex)).min() > LOADING / 2
    assert abs(found - before).max() <= 100 * size * error


@pytest.mark.parametrize(("channels", "known"), [(1, 0), (2, 2), (3, 3), (4, 0)])
def test_only_small_sizes_are_unrolled(channels, known):
    size = numba.njit(lambda known, channels: hermitian.size(known, channels))
    assert size(hermitian.unrolled(channels), -1) == (known or -1)
