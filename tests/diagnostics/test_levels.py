import numpy as np
import pytest

from unmingle.diagnostics.levels import FLOOR_DB, LevelMeter

RATE = 8000


def noise(sources, seconds):
    shape = (sources, seconds * RATE + 77, 2)
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def measured(images, block=5000):
    meter = LevelMeter(len(images), RATE, 2)
    for start in range(0, images.shape[1], block):
        meter.add(images[:, start : start + block])
    meter.finish()
    return meter


@pytest.mark.parametrize("block", [100, 256, 5000, 10**6])
def test_the_level_is_the_rms_whatever_the_blocks(block):
    images = noise(3, 2) * np.array([1, 0.1, 0], np.float32)[:, None, None]
    expected = 10 * np.log10(np.mean(images[:2].astype(float) ** 2, axis=(1, 2)))
    np.testing.assert_allclose(
        measured(images, block).levels_db(), [*expected, FLOOR_DB], atol=1e-5
    )


@pytest.mark.parametrize("level", [1e-30, 1, 1e30])
def test_an_offset_is_no_sound_but_counts_in_the_peaks(level):
    images = ((1e-3 * noise(1, 2) * [1, 2] + 0.5) * level).astype(np.float32)
    meter = measured(images)
    rms, _, highest = meter.channel_levels(0)
    np.testing.assert_allclose(rms / level, [1e-3, 2e-3], rtol=0.02)
    np.testing.assert_array_equal(highest, images[0].max(axis=0))
    assert meter.frame_powers().shape == (1, 63)
    assert meter.frame_powers().mean() / level**2 == pytest.approx(5e-6, rel=0.05)
