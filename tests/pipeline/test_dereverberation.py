"""`dereverb`: the late echo goes, and the voice stays."""

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from simulation.instruments import ensemble
from tests.podcast import sdr
from tests.separation import drawn, voices
from tests.separation.voices import RATE
from unmingle.base.recording import ArrayRecording
from unmingle.output import dereverberation

EARLY = RATE // 25


def in_hall(rng, dry, channels):
    """The images, and their parts that come within 40 ms. The RT60 is 0.6 s."""
    taps = RATE // 2
    responses = 0.03 * rng.normal(size=(len(dry), taps, channels))
    responses *= 10 ** (-5 * np.arange(taps) / RATE)[:, None]
    direct = voices.seats(rng, channels, len(dry))[:, :64]
    responses[:, :64] = direct
    return voices.heard(dry, responses), voices.heard(dry, responses[:, :EARLY])


def dried(image, rate=RATE):
    blocks = dereverberation.late_echo(ArrayRecording(image, rate), np.float64(image).std(axis=0))
    return image - np.concatenate(list(blocks))


def tail_db(image, turns):
    """The level from 0.1 to 0.3 s after the turns' ends."""
    tails = [image[int((end + 0.1) * RATE) : int((end + 0.3) * RATE)] for end in turns]
    return 20 * np.log10(np.concatenate(tails).std())


def talker(rng, seconds, ends, lasting=2):
    times = np.arange(seconds * RATE) / RATE
    return voices.voice(rng, seconds) * sum((times < end) & (times > end - lasting) for end in ends)


@pytest.mark.parametrize("channels", [2, 4, 12])
def test_the_late_echo_goes_and_the_voice_stays(rng, channels):
    ends = range(3, 20, 3)
    [image], [early] = in_hall(rng, talker(rng, 20, ends)[None], channels)
    found = dried(image)
    assert tail_db(found, ends) < tail_db(image, ends) - 3
    assert sdr(early, found) > sdr(early, image) + 1


@pytest.mark.parametrize(("up", "down", "gain"), [(3, 1, 1), (441, 160, 1e-12), (1, 2, 1e12)])
def test_the_rate_and_the_level_change_little(rng, up, down, gain):
    [image], _ = in_hall(rng, talker(rng, 8, [3, 6])[None], 2)
    other, expected = (signal.resample_poly(each, up, down) for each in (image, dried(image)))
    assert sdr(expected, dried(np.float32(gain * other), RATE * up // down) / gain) > 18


def test_a_dry_voice_is_hardly_changed_and_silence_not_at_all(rng):
    image = voices.heard(talker(rng, 40, [36, 39])[None], voices.seats(rng, 3, 1)[:, :64])[0]
    image[: 30 * RATE] = 0
    found = dried(image)
    assert sdr(image, found) > 10
    assert not found[: 29 * RATE].any()
    assert not dried(0 * image).any()


def test_a_first_syllable_is_not_taken_for_its_own_echo(rng):
    [image], _ = in_hall(rng, voices.voice(rng, 0.4)[None], 8)
    assert np.square(dried(image) - image).sum() < 0.01 * np.square(image).sum()


def conversation(rng):
    ends = [[3, 9, 15], [6, 12, 18]]
    images, _ = in_hall(rng, np.stack([talker(rng, 19, each, 2.4) for each in ends]), 2)
    hiss = np.float32(1e-4 * rng.normal(size=images.shape[1:]))
    return images.sum(axis=0) + hiss, np.sort(ends, axis=None)


def test_only_the_talkers_tracks_change(rng):
    mixture, ends = conversation(rng)
    plain, dry = (unmingle.separate(mixture, RATE, 2, "spatial", dereverb=x) for x in (False, True))
    assert tail_db(dry.images.sum(axis=0), ends) < tail_db(plain.images.sum(axis=0), ends) - 3
    assert np.array_equal(dry.background, plain.background)
    assert dry.metrics.sources == plain.metrics.sources
    assert "dereverberating" in dry.metrics.timings


def test_a_recorder_that_started_late_costs_no_voice(rng, tmp_path):
    (mixture, ends), late = conversation(rng), RATE // 16
    paths = [tmp_path / "early.wav", tmp_path / "late.wav"]
    for path, samples in zip(paths, (mixture[:, 0], mixture[late:, 1]), strict=True):
        soundfile.write(path, samples, RATE, "FLOAT")
    sums = []
    for dereverb in (False, True):
        out = tmp_path / str(dereverb)
        unmingle.debleed(paths, out, method="spatial", dereverb=dereverb)
        sums.append(soundfile.read(out / "early.wav")[0])
    assert tail_db(sums[1], ends) < tail_db(sums[0], ends) - 3
    assert sums[1].std() > 0.6 * sums[0].std()


def test_music_is_left_as_it_is(rng):
    mixture = drawn.in_room(rng, ensemble(rng, 2, 6 * 8000, 8000), 2).sum(axis=0)
    result = unmingle.separate(mixture, 8000, 2, dereverb=True)
    assert sdr(mixture, drawn.tracks(result).sum(axis=0)) > 80
