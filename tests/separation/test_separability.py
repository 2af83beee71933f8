import numpy as np
import pytest

from unmingle.base.errors import InputError
from unmingle.base.recording import BLOCK, ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.separation.separability import check_separable

ONE, OTHER = np.random.default_rng(0).normal(0, 0.05, (2, BLOCK + 999))
DEAD = np.zeros_like(ONE)


def code(*channels):
    try:
        check_separable(
            Normalised.measure(ArrayRecording(np.stack(channels, axis=1).astype(np.float32), 16000))
        )
    except InputError as error:
        return error.code
    return None


@pytest.mark.parametrize("offset", [0, 0.3])
def test_silence_is_refused(offset):
    assert code(DEAD + offset, DEAD - offset) == "silent_input"


@pytest.mark.parametrize(
    "second",
    [ONE, -ONE, 0.3 * ONE, np.round(0.3 * ONE * 2**15) / 2**15, ONE + 0.1, DEAD, DEAD + 0.1],
    ids=["copied", "inverted", "scaled", "rounded", "offset", "dead", "stuck"],
)
def test_one_signal_is_refused(second):
    assert code(ONE, second) == "no_spatial_information"


@pytest.mark.parametrize("dither", [0, 1])
def test_a_quiet_16_bit_copy_is_refused_but_a_quiet_second_microphone_is_not(dither):
    def rounded(*channels):
        noise = dither * np.random.default_rng(1).triangular(-1, 0, 1, (2, len(ONE)))
        return np.round(0.02 * 2**15 * np.array(channels) + noise) / 2**15

    assert code(*rounded(ONE, 0.3 * ONE)) == "no_spatial_information"
    assert code(*rounded(ONE, ONE + 0.05 * OTHER)) is None


@pytest.mark.parametrize("gain", [1e-25, 1e-6, 1, 1e25])
def test_two_signals_pass_at_any_level(gain):
    assert code(gain * ONE, gain * (ONE + 0.02 * OTHER)) is None


def test_two_signals_pass_beside_dead_and_copied_channels():
    assert code(DEAD, ONE, ONE, OTHER) is None


def test_two_signals_pass_under_a_large_offset():
    assert code(0.9 + 1e-3 * ONE, 0.9 + 1e-3 * OTHER) is None
