"""Floors under the default method, about 1 dB below what it reaches. Raise them as it improves."""

import numpy as np
import pytest
import soundfile

import unmingle
from tests import crowd
from tests.separation import drawn, voices


def sdrs(images, rate):
    return drawn.sdr(images, unmingle.separate(images.sum(axis=0), rate, len(images)).images)


@pytest.mark.parametrize(("channels", "count", "floor"), [(2, 2, 17), (2, 3, 10), (4, 4, 14)])
def test_made_up_talkers_in_an_echoing_room(rng, channels, count, floor):
    found = sdrs(voices.conversation(rng, channels, count, seconds=8), voices.RATE)
    assert found.mean() > floor
    assert found.min() > floor - 2


def test_the_example():
    images = np.stack([soundfile.read(path)[0] for path in crowd.SOURCES])
    assert sdrs(images, 16_000).mean() > 13.5
