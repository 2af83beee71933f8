import numpy as np
import pytest

from unmingle.scoring.levels import FLOOR_DB, LevelMeter

RATE = 8000


def noise(sources, seconds):
    shape = (sources, seconds * RATE + 77, 2)
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def measured(images, block=5000):
    meter = LevelMeter(len(images), RATE, 2)
    for start in range(0, images.shape[1], block):
        meter.add(images[:, start : start + block])
    return meter


@pytest.mark.parametrize("block", [100, 256, 5000, 10**6])
def test_the_level_is_the_rms_whatever_the_blocks(block):
    images = noise(3, 2) * np.array([1, 0.1, 0], np.float32)[:, None, None]
    expected = 10 * np.log10(np.mean(images[:2].astype(float) ** 2, axis=(1, 2)))
    np.testing.assert_allclose(measured(images, block).levels_db(), [*expected, FLOOR_DB])


def test_the_active_share_leaves_out_leakage_pauses_offsets_and_spare_tracks():
    images = noise(3, 50)
    images[0, 25 * RATE :] *= 0.01
    images[1, RATE : 25 * RATE] *= 0.2
    images[1, 25 * RATE : 40 * RATE] *= 0.01
    images[1] += 0.5
    images[2] *= 1e-4
    images[:2, 30 * RATE : 35 * RATE] = 0
    np.testing.assert_allclose(measured(images).active_shares(), [0.5, 0.22, 0], atol=0.002)
