import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.kernels.hermitian import LOADING
from unmingle.separation.methods.spatial.cacgmm import Cacgmm, weighted_scms
from unmingle.separation.methods.spatial.scms import scms_around


def plain_posteriors(spectra, scms, priors):
    """Also `u^H B^-1 u`."""
    u = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    forms = np.einsum("fit,fnij,fjt->fnt", u.conj(), np.linalg.inv(scms), u).real
    joint = priors / (np.linalg.det(scms).real[..., None] * forms ** spectra.shape[1])
    return joint / joint.sum(axis=1, keepdims=True), forms


def plain_scms(spectra, weights):
    u = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    scatter = np.einsum("fnt,fit,fjt->fnij", weights, u, u.conj())
    return scatter / np.einsum("fnii->fn", scatter)[..., None, None] + LOADING * np.eye(u.shape[1])


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
@pytest.mark.parametrize("with_priors", [False, True])
def test_a_step_matches_a_plain_one(rng, channels, with_priors):
    spectra = drawn.spectra(rng, 4, channels, 64)
    scms = drawn.covariances(rng, 4, channels, 3, echo=0.7).astype(np.complex64)
    priors = drawn.shares(rng, 4, 3, 64) if with_priors else None
    expected, forms = plain_posteriors(spectra, scms, priors if with_priors else 1)
    model, posteriors = Cacgmm(scms).fit(spectra, priors)
    np.testing.assert_allclose(posteriors, expected, atol=2e-3)
    np.testing.assert_allclose(Cacgmm(scms).predict(spectra, priors), expected, atol=2e-3)
    np.testing.assert_allclose(model.scms, plain_scms(spectra, expected / forms), atol=2e-3)


@pytest.mark.parametrize("channels", [2, 5])
def test_weighted_scms_match_plain_ones(rng, channels):
    spectra, weights = drawn.spectra(rng, 300, channels, 32), drawn.shares(rng, 300, 3, 32)
    expected = plain_scms(spectra, weights)
    np.testing.assert_allclose(weighted_scms(spectra, weights), expected, atol=1e-5)


def test_silent_points_have_no_posterior_and_predicting_leaves_the_scms(rng):
    spectra = drawn.spectra(rng, 4, 2, 32)
    spectra[0] = spectra[..., 20:] = 0
    scms = scms_around(drawn.columns(rng, 4, 2, 3))
    before = scms.copy()
    found = Cacgmm(scms).predict(spectra)
    np.testing.assert_allclose(found.sum(axis=1), spectra.any(axis=1), atol=1e-5)
    np.testing.assert_array_equal(scms, before)


@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (3, 4), (4, 8)])
def test_drawn_scms_and_owners_are_recovered(rng, channels, sources):
    """Each point is one source's, and the first source has three times as many as another."""
    covariances = drawn.covariances(rng, 6, channels, sources)
    owners = rng.choice([0, 0, *range(sources)], 4096)
    images, _ = drawn.full_rank(rng, covariances, 4096)
    spectra = np.ascontiguousarray(images[:, owners, :, range(4096)].transpose(1, 2, 0))
    nearly = np.linalg.eigh(covariances)[1][..., -1].mT + 0.1 * drawn.gaussian(rng, channels, 1)
    scms = scms_around(nearly)
    model, found = Cacgmm(scms).fit(spectra, steps=30)
    assert np.linalg.norm(model.scms - covariances, axis=(2, 3)).max() < 0.06
    assert (found.argmax(axis=1) == owners).mean() > 0.85
    assert found[:, 0].mean() == pytest.approx(3 / (sources + 2), abs=0.02)


@pytest.mark.parametrize("channels", [2, 4])
def test_the_likelihood_matches_a_plain_one_and_rises_with_each_step(rng, channels):
    spectra, priors = drawn.spectra(rng, 4, channels, 64), drawn.shares(rng, 4, 3, 64)
    model = Cacgmm(drawn.covariances(rng, 4, channels, 3, echo=0.7).astype(np.complex64))
    _, forms = plain_posteriors(spectra, model.scms, priors)
    densities = priors / (np.linalg.det(model.scms).real[..., None] * forms**channels)
    likelihoods = [model.log_likelihood(spectra, priors)]
    assert likelihoods[0] == pytest.approx(np.log(densities.sum(axis=1)).sum(), abs=0.5)
    for _ in range(5):
        model, _ = model.fit(spectra, priors)
        likelihoods.append(model.log_likelihood(spectra, priors))
    assert np.diff(likelihoods).min() > 0
