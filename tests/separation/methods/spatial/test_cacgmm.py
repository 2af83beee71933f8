import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.kernels.hermitian import LOADING
from unmingle.separation.methods.spatial.cacgmm import cluster, posteriors, weighted_shapes
from unmingle.separation.methods.spatial.scms import around_columns


def plain_posteriors(spectra, shapes, priors):
    """Also `u^H B^-1 u`."""
    u = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    forms = np.einsum("fit,fnij,fjt->fnt", u.conj(), np.linalg.inv(shapes), u).real
    joint = priors / (np.linalg.det(shapes).real[..., None] * forms ** spectra.shape[1])
    return joint / joint.sum(axis=1, keepdims=True), forms


def plain_shapes(spectra, weights):
    u = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    scatter = np.einsum("fnt,fit,fjt->fnij", weights, u, u.conj())
    return scatter / np.einsum("fnii->fn", scatter)[..., None, None] + LOADING * np.eye(u.shape[1])


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
@pytest.mark.parametrize("with_priors", [False, True])
def test_a_step_matches_a_plain_one(rng, channels, with_priors):
    spectra = drawn.spectra(rng, 4, channels, 64)
    shapes = drawn.covariances(rng, 4, channels, 3, echo=0.7).astype(np.complex64)
    priors = drawn.shares(rng, 4, 3, 64) if with_priors else None
    expected, forms = plain_posteriors(spectra, shapes, priors if with_priors else 1)
    np.testing.assert_allclose(cluster(spectra, shapes, priors), expected, atol=2e-3)
    np.testing.assert_allclose(shapes, plain_shapes(spectra, expected / forms), atol=2e-3)


@pytest.mark.parametrize("channels", [2, 5])
def test_weighted_shapes_match_plain_ones(rng, channels):
    spectra, weights = drawn.spectra(rng, 300, channels, 32), drawn.shares(rng, 300, 3, 32)
    expected = plain_shapes(spectra, weights)
    np.testing.assert_allclose(weighted_shapes(spectra, weights), expected, atol=1e-5)


def test_silent_points_have_no_posterior_and_posteriors_leave_the_shapes(rng):
    spectra = drawn.spectra(rng, 4, 2, 32)
    spectra[0] = spectra[..., 20:] = 0
    shapes = around_columns(drawn.columns(rng, 4, 2, 3))
    before = shapes.copy()
    found = posteriors(spectra, shapes, None)
    np.testing.assert_allclose(found.sum(axis=1), spectra.any(axis=1), atol=1e-5)
    np.testing.assert_array_equal(shapes, before)


@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (3, 4), (4, 8)])
def test_drawn_shapes_and_owners_are_recovered(rng, channels, sources):
    """Each point is one source's, and the first source has three times as many as another."""
    covariances = drawn.covariances(rng, 6, channels, sources)
    owners = rng.choice([0, 0, *range(sources)], 4096)
    images, _ = drawn.full_rank(rng, covariances, 4096)
    spectra = np.ascontiguousarray(images[:, owners, :, range(4096)].transpose(1, 2, 0))
    nearly = np.linalg.eigh(covariances)[1][..., -1].mT + 0.1 * drawn.gaussian(rng, channels, 1)
    shapes = around_columns(nearly)
    found = cluster(spectra, shapes, None, steps=30)
    assert np.linalg.norm(shapes - covariances, axis=(2, 3)).max() < 0.06
    assert (found.argmax(axis=1) == owners).mean() > 0.85
    assert found[:, 0].mean() == pytest.approx(3 / (sources + 2), abs=0.02)
