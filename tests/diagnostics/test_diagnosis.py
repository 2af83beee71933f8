import numpy as np
import pytest
import soundfile

import unmingle
from tests import crowd
from tests.audio.scenes import RATE, true_images

DELAYS_MS = np.array([-0.45, 0.3])


def heard(delays_ms, gains=(1, 0.5)):
    """Two noises that take turns, the louder first, and reach the second channel so much later."""
    sources = true_images(48000, gains=(*gains, 0))[:2].sum(axis=2)
    shifts = np.exp(-2j * np.pi * np.outer(delays_ms / 1000, np.fft.rfftfreq(48000, 1 / RATE)))
    later = np.fft.irfft(np.fft.rfft(sources) * shifts)
    return np.stack([sources, later], axis=2).sum(axis=0)


@pytest.mark.parametrize("method", ["best", "mask"])
def test_a_good_separation_is_confident_and_finds_the_delays_past_a_dead_channel(method):
    mixture = np.pad(heard(DELAYS_MS), [(0, 0), (1, 0)])
    metrics = unmingle.separate(mixture, RATE, 2, method).metrics
    assert [each.code for each in metrics.warnings] == ["redundant_channels"]
    for source, delay in zip(metrics.sources, DELAYS_MS, strict=True):
        assert source.confidence > 0.9
        assert source.delays_ms == [None, 0, pytest.approx(delay, abs=0.01)]


def test_sound_from_all_around_is_a_weak_separation():
    noise = np.random.default_rng(0).normal(0, 0.1, (48000, 2))
    metrics = unmingle.separate(noise, RATE, 2).metrics
    assert [each.code for each in metrics.warnings] == ["weak_separation"]


def test_a_lone_talker_is_whole_and_trusted_and_said_to_be_just_the_input():
    alone, rate = soundfile.read(crowd.SOURCES[0])
    result = unmingle.separate(alone, rate)
    assert np.linalg.norm(result.images - alone) < 0.02 * np.linalg.norm(alone)
    assert result.metrics.sources[0].confidence > 0.8
    assert [each.code for each in result.metrics.warnings] == ["weak_separation"]


def test_one_track_for_three_talkers_is_not_trusted():
    metrics = unmingle.separate(*soundfile.read(crowd.MIXTURE), sources=1).metrics
    assert metrics.sources[0].confidence < 0.1
    assert [each.code for each in metrics.warnings] == ["more_sources", "weak_separation"]
