"""A simulated scene's images are the truth about its mixture."""

import numpy as np
import pytest

from simulation.conversation import converse
from simulation.scene import at_random_levels, images_of, with_noise


def test_an_image_is_its_source_through_each_response():
    dry, responses = np.random.default_rng(0).normal(size=(2, 500)), np.zeros((2, 20, 3))
    responses[1, 7, 2] = 0.5
    expected = np.zeros((2, 500, 3))
    expected[1, 7:, 2] = 0.5 * dry[1, :-7]
    np.testing.assert_allclose(images_of(dry, responses), expected, atol=1e-12)


def test_the_images_sum_to_the_mixture_but_for_noise_at_the_snr():
    rng = np.random.default_rng(0)
    images = at_random_levels(rng, rng.normal(size=(3, 8000, 2)) * [[[1]], [[50]], [[0.01]]], 12)
    levels = 20 * np.log10(images.std(axis=(1, 2)))
    clean = images.sum(axis=0)
    noise = with_noise(clean, rng.normal(size=clean.shape), 30) - clean
    assert -12 <= levels.min() < levels.max() <= 0
    assert 10 * np.log10(clean.var() / noise.var()) == pytest.approx(30, abs=0.2)


def test_a_conversation_read_in_stretches_is_the_sum_of_its_whole_images():
    rng = np.random.default_rng(0)
    voices = [[rng.normal(size=samples) for samples in (250, 400)] for _ in range(2)]
    talk = converse(voices, rng.normal(size=(2, 30, 3)), seconds=60, rate=100)
    images = talk.images(0, talk.length)
    stretches = [talk.read(start, start + 150) for start in range(0, talk.length, 150)]
    assert images.any(axis=(1, 2)).all()
    np.testing.assert_allclose(np.concatenate(stretches), images.sum(axis=0), atol=1e-7)
    assert not talk.without(1, 0, 60).images(0, talk.length)[1].any()
