from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.separation import drawn
from unmingle.dsp.kernels import hermitian
from unmingle.separation.methods.spatial import full_rank
from unmingle.separation.methods.spatial.full_rank import Bounds, FullRank

SMOOTHING = (0.3, 0.2)


def any_model(rng, channels, bins=4):
    scms = drawn.covariances(rng, bins, channels, 3, echo=0.5).astype(np.complex64)
    log_variances = rng.standard_normal((bins, 3, 48), np.float32)
    spectra, sounding = drawn.spectra(rng, bins, channels, 48), np.ones((3, 48), np.float32)
    return FullRank(spectra, scms, log_variances, sounding, np.arange(3), scms.copy())


def plain_smoothed(values):
    for axis, weight in zip((0, 2), SMOOTHING, strict=True):
        values = ndimage.convolve1d(values, [weight, 1 - 2 * weight, weight], axis, mode="nearest")
    return values


def plain_wiener(spectra, scms, variances):
    """Each image's posterior mean and covariance, with the frames third."""
    priors = variances[..., None, None] * scms[:, :, None].astype(complex)
    gains = priors @ np.linalg.inv(priors.sum(axis=1, keepdims=True))
    return gains @ spectra.mT[:, None, :, :, None], priors - gains @ priors


def error_db(found, true):
    return 20 * np.log10(np.linalg.norm(found - true) / np.linalg.norm(true))


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_an_unstretched_step_is_the_papers_em_step(rng, channels):
    model = any_model(rng, channels)
    means, doubts = plain_wiener(model.spectra, model.scms, np.exp(model.log_variances))
    moments = means @ means.conj().mT + doubts
    variances = np.einsum("fnij,fntji->fnt", np.linalg.inv(model.scms), moments).real / channels
    scms = (moments / variances[..., None, None]).mean(axis=2)
    traces = np.einsum("fnii->fn", scms).real[..., None]

    known = hermitian.unrolled(channels)
    arrays = model.spectra, model.scms, model.log_variances, model.sounding
    full_rank._step(*arrays, True, model.prior_scms, 0.0, known, 1.0)
    np.testing.assert_allclose(model.scms, scms / traces[..., None], atol=1e-3)
    np.testing.assert_allclose(np.exp(model.log_variances), variances * traces, rtol=1e-2)


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_the_images_match_a_plain_wiener_filter_across_blocks_of_bins(rng, channels):
    model, backward = any_model(rng, channels, bins=130), drawn.gaussian(rng, 130, 9, channels)
    variances = np.exp(plain_smoothed(model.log_variances))
    model.smooth(SMOOTHING)
    means, _ = plain_wiener(model.spectra, model.scms, variances)
    expected = backward[:, None] @ means[..., 0].mT
    np.testing.assert_allclose(model.images(backward), expected, atol=1e-3)


def test_posteriors_and_suppression_match_plain_ones(rng):
    model, priors = any_model(rng, 2), drawn.shares(rng, 4, 3, 48)
    variances = np.exp(model.log_variances)
    np.testing.assert_allclose(
        model.variance_shares(), variances / variances.sum(1, keepdims=True), 1e-4
    )
    model.suppress_inactive(priors, 0.2, 0.45)
    likely = 0.2 * priors.max(axis=1, keepdims=True)
    suppression = np.minimum(priors / likely, 1) ** 0.45
    np.testing.assert_allclose(np.exp(model.log_variances), variances * suppression, rtol=1e-4)


@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (3, 4), (8, 6)])
def test_drawn_covariances_and_images_are_recovered(rng, channels, sources):
    """From blurred covariances and no word of who sounds when, to near the true model's filter."""
    covariances = drawn.covariances(rng, 16, channels, sources)
    images, variances = drawn.full_rank(rng, covariances)
    spectra = images.sum(axis=1)
    blurred = (0.6 * covariances + 0.4 * np.eye(channels) / channels).astype(np.complex64)
    model = FullRank.from_posteriors(
        spectra, blurred, np.full(variances.shape, 1 / sources, np.float32), 0.02
    )
    for _ in range(30):
        model.step(SMOOTHING)
    assert error_db(model.scms, covariances) < error_db(blurred, covariances) - 2.5
    ideal = plain_wiener(spectra, covariances, variances)[0][..., 0].mT
    model.smooth(SMOOTHING)
    found = model.images(np.tile(np.eye(channels), (16, 1, 1)))
    assert error_db(found, images) < error_db(ideal, images) + 3


def test_silent_frames_teach_the_scms_nothing(rng):
    model = any_model(rng, 2)
    padding = [(0, 0), (0, 0), (0, 64)]
    log_variances = np.pad(model.log_variances, padding, mode="edge")
    padded = replace(
        model,
        spectra=np.pad(model.spectra, padding),
        scms=model.scms.copy(),
        log_variances=log_variances,
        sounding=np.ones((3, 48 + 64), np.float32),
    )
    model.step(SMOOTHING)
    padded.step(SMOOTHING)
    np.testing.assert_allclose(padded.scms, model.scms, atol=1e-5)


def test_a_track_sums_its_classes_and_one_that_is_gated_off_has_no_variance(rng):
    model = replace(any_model(rng, 2), track_of_class=np.array([1, 0, 1]))
    model.sounding[0, 10:40] = model.sounding[1, :20] = 0
    variances = np.exp(model.log_variances) * model.sounding
    means = plain_wiener(model.spectra, model.scms, variances)[0][..., 0].mT
    images = model.images(np.tile(np.eye(2), (4, 1, 1)))
    np.testing.assert_allclose(images[:, 0], means[:, 1], atol=1e-3)
    np.testing.assert_allclose(images[:, 1], means[:, 0] + means[:, 2], atol=1e-3)
    assert not images[:, 0, :, :20].any()
    shares = variances[:, 1] / variances.sum(axis=1)
    np.testing.assert_allclose(model.by_track(model.variance_shares())[:, 0], shares, atol=1e-4)


def test_a_prior_holds_the_scms_and_bounds_hold_the_last_variance(rng):
    free = any_model(rng, 2)
    bounds = Bounds(np.full(4, 0.5, np.float32), np.full(4, 0.6, np.float32))
    held = replace(free, scms=free.scms.copy(), prior_frames=4800, bounds=bounds)
    for model in free, held:
        model.step(SMOOTHING)
        model.smooth(SMOOTHING)
    assert error_db(held.scms, held.prior_scms) < error_db(free.scms, free.prior_scms) - 25
    assert np.exp(held.log_variances[:, -1]) == pytest.approx(0.55, abs=0.051)
