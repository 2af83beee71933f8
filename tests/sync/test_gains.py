import numpy as np
import pytest

from tests.separation import voices
from tests.separation.voices import RATE
from unmingle.sync.gains import gain_drifts

RNG = np.random.default_rng(0)
DRY = np.stack([voices.voice(RNG, 4) for _ in range(2)])
TIMES = np.arange(4 * RATE) / RATE
GAIN = np.exp(0.5 * np.sin(2 * np.pi * TIMES))


def test_a_copy_under_a_drifting_gain_is_found():
    assert gain_drifts(np.c_[DRY.sum(axis=0), -GAIN * DRY.sum(axis=0)], RATE)


@pytest.mark.parametrize("side", [0.2, 0.9])
@pytest.mark.parametrize("turn_seconds", [0.2, 1, None])
def test_panned_talkers_are_not_taken_for_one(side, turn_seconds):
    on = np.arange(2)[:, None] == TIMES // turn_seconds % 2 if turn_seconds else 1
    assert not gain_drifts((DRY * on).T @ [[1, side], [side, 1]], RATE)


def test_nor_are_microphones_a_centimetre_apart_with_no_echo_though_one_is_levelled():
    delays = np.outer([0.7, -0.7], np.fft.rfftfreq(len(TIMES), 1 / RATE)) * 0.01 / 343
    second = np.fft.irfft(np.fft.rfft(DRY) * np.exp(-2j * np.pi * delays)).sum(axis=0)
    assert not gain_drifts(np.c_[DRY.sum(axis=0), GAIN * second], RATE)
