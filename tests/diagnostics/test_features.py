import numpy as np
import pytest
from scipy import signal

from tests.audio.scenes import RATE, true_images
from unmingle.diagnostics.confidence import confidences, weakness
from unmingle.diagnostics.features import FeatureMeter

IMAGES = true_images(48000, gains=(1, 1, 1))


def measured(images, rate=RATE, block=10**6):
    meter = FeatureMeter(len(images), rate, [0, 1])
    for start in range(0, images.shape[1], block):
        meter.add(images[:, start : start + block].astype(np.float32))
    return meter


def judged(images):
    meter = measured(images)
    confidence = confidences(meter.features(), meter.peaks(), alone=1)
    return confidence, [each.code for each in weakness(confidence, meter.shares(), meter.peaks())]


def blended(part):
    return (1 - part) * IMAGES + part * IMAGES.mean(axis=0)


def test_the_confidence_falls_as_the_images_blend_until_it_warns():
    confidence, codes = zip(*(judged(blended(part)) for part in (0, 0.3, 0.9)), strict=True)
    assert (np.diff(confidence, axis=0) < 0).all()
    assert confidence[0].min() > 0.95
    assert (codes[0], codes[2]) == ([], ["weak_separation"])


def test_bands_that_hold_different_sources_disagree():
    low = signal.sosfiltfilt(signal.butter(8, 750, fs=RATE, output="sos"), IMAGES, axis=1)
    swapped = low[[1, 0, 2]] + IMAGES - low
    first, second, untouched = measured(swapped).features().band_agreement
    assert max(first, second) < 0 < 0.9 < untouched


@pytest.mark.parametrize("level", [0, 1e-3])
def test_a_spare_track_has_no_confidence_and_leaves_the_others_alone(level):
    spare = np.random.default_rng(1).normal(0, level, IMAGES[:1].shape)
    confidence, codes = judged(np.concatenate([blended(0.2), spare]))
    assert confidence == pytest.approx([*judged(blended(0.2))[0], 0], abs=0.02)
    assert codes == []


@pytest.mark.parametrize(
    ("gain", "offset", "block"), [(1e-20, 0, 7001), (1e20, 0, 333), (1, 1, 99)]
)
def test_cues_depend_on_no_level_offset_or_block(gain, offset, block):
    images = signal.resample_poly(blended(0.3), 6, 1, axis=1)
    features = measured(gain * images + offset, 6 * RATE, block).features()
    np.testing.assert_allclose(features, measured(images, 6 * RATE).features(), atol=0.01)


def test_a_talker_who_says_little_is_no_spare():
    images = np.tile(IMAGES, (1, 8, 1))
    images[2, 4500:] = 0
    assert measured(images).shares()[2] < 0.01
    assert judged(images)[0][2] > 0.9


def test_digital_silence_changes_nothing():
    padded = np.pad(blended(0.3), [(0, 0), (512 * 100, 0), (0, 0)])
    np.testing.assert_allclose(
        measured(padded).features(), measured(blended(0.3)).features(), atol=1e-3
    )
