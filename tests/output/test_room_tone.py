import numpy as np
import pytest
from scipy import signal

from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording
from unmingle.output.room_tone import room_tone


def toned(background, speech, rate):
    recordings = (
        ArrayRecording(np.float32(each), rate) for each in (background, background + speech)
    )
    return np.concatenate(list(room_tone(*recordings, 0, unreported)))


def seconds_db(samples, rate):
    return 10 * np.log10(
        np.square(samples).reshape(-1, rate * samples.shape[1]).mean(axis=1) + 1e-30
    )


@pytest.mark.parametrize("rate", [8000, 44100])
def test_dips_are_filled_with_the_pauses_spectrum_and_pauses_stay(rng, rate):
    noise = signal.lfilter([0.01], [1, -0.8], rng.normal(size=(20 * rate, 2)), axis=0)
    talking = np.repeat(np.arange(20) % 5 < 3, rate)[:, None]
    pumping = noise * np.where(talking, 0.1, 1)
    tone = toned(pumping, talking * rng.normal(size=noise.shape), rate)
    assert np.ptp(seconds_db(pumping, rate)) > 19
    assert np.abs(seconds_db(tone, rate) - seconds_db(noise, rate)).max() < 1
    filled, true = (signal.welch(each[: 3 * rate, 0], nperseg=64)[1] for each in (tone, noise))
    assert np.abs(10 * np.log10(filled / true)).max() < 1.5


def test_it_follows_the_room_and_adds_nothing_to_digital_silence(rng):
    levels = np.repeat([1, 0.1, 0], [150, 150, 10])
    noise = rng.normal(size=(310 * 8000, 1)) * np.repeat(levels, 8000)[:, None]
    talking = np.repeat((np.arange(310) % 5 < 3) & (levels > 0), 8000)[:, None]
    tone = toned(noise * ~talking, 5 * talking * rng.normal(size=noise.shape), 8000)
    np.testing.assert_allclose(seconds_db(tone, 8000)[[6, 291]], [0, -20], atol=1.5)
    assert not tone[301 * 8000 :].any()


def test_with_no_pause_it_is_the_background(rng):
    noise, speech = np.float32(rng.normal(size=(2, 12345, 2)))
    np.testing.assert_array_equal(toned(noise, 9 * speech, 8000), noise)
