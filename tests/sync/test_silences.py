import numpy as np
import pytest
import soundfile

from tests import crowd
from tests.sync.recorders import RATE, files, talkers
from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording
from unmingle.sync.silences import find_silences

MIXTURE = talkers(12, channels=3).sum(axis=0)
NOISE = np.random.default_rng(1).normal(size=MIXTURE.shape)


def silences(samples):
    return [each.tolist() for each in find_silences(*files(samples), unreported)]


def taking_turns(bleed, turns=8, overlap=0.1):
    """Two close microphones, and whether each one's talker is speaking."""
    phase = np.arange(len(NOISE)) * turns / len(NOISE) % 2
    speaking = np.stack([phase < 1 + overlap, phase >= 1], axis=1)
    return (0.1 * NOISE[:, :2] * speaking) @ [[1, bleed], [bleed, 1]], speaking


@pytest.mark.parametrize("span", [[0, 20_011], [30_007, 30_607], [41_234, 96_000], [999, 90_001]])
@pytest.mark.parametrize("constant", [0, 0.01])
@pytest.mark.parametrize("gain", [1e-20, 1, 1e20])
def test_a_constant_stretch_is_found_to_the_sample(span, constant, gain):
    samples = MIXTURE.copy()
    samples[slice(*span), 1] = constant
    assert silences(gain * samples) == [[], [span], []]


@pytest.mark.parametrize("hiss_db", [-100, -75])
def test_a_muted_input_that_hisses_is_found(hiss_db):
    samples = MIXTURE.copy()
    samples[30_000:50_000, 2] = 10 ** (hiss_db / 20) * NOISE[30_000:50_000, 2]
    *others, [span] = silences(samples)
    assert others == [[], []]
    assert span == pytest.approx([30_000, 50_000], abs=0.002 * RATE)


def test_a_link_that_fails_often_is_found_every_time():
    samples, starts = MIXTURE.copy(), range(1000, 90_000, 4000)
    for start in starts:
        samples[start : start + 1500, 0] = 0
    assert silences(samples)[0] == [[start, start + 1500] for start in starts]


def test_a_channel_that_only_steps_is_dead():
    samples = MIXTURE.copy()
    samples[:, 0] = np.repeat([0, 0.002, 0.001], len(samples) // 3)
    assert silences(samples) == [[[0, len(samples)]], [], []]


def test_silence_in_every_channel_is_no_dropout():
    samples = MIXTURE.copy()
    samples[20_000:50_000, :2] = samples[20_100:50_100, 2] = 0
    assert silences(samples) == [[], [], []]


def test_a_quiet_channel_that_rounds_to_zero_in_pauses_is_on():
    samples = np.round(MIXTURE * [1, 2e-4, 1] * 2**15) / 2**15
    assert not samples[:, 1].reshape(-1, 480).any(axis=1).all()
    assert silences(samples) == [[], [], []]


@pytest.mark.parametrize("bleed", [0.1, 0.02, 0.003, 0])
@pytest.mark.parametrize("room_tone", [0, 1e-4])
def test_close_microphones_are_on_while_the_other_talker_speaks(bleed, room_tone):
    samples, _ = taking_turns(bleed)
    assert silences(samples + room_tone * NOISE[::-1, :2]) == [[], []]


@pytest.mark.parametrize(("turns", "overlap"), [(2, 0), (8, 0.1), (24, 0.3)])
def test_a_noise_gate_is_no_dropout(turns, overlap):
    samples, speaking = taking_turns(0.1, turns, overlap)
    assert silences(samples * speaking) == [[], []]


def test_rubbing_on_one_microphone_does_not_turn_the_others_off():
    samples = MIXTURE * (np.arange(len(MIXTURE)) // (2 * RATE) % 2)[:, None] + 1e-4 * NOISE
    samples[2000:10_000, 0] += 0.1 * NOISE[2000:10_000, 1]
    assert silences(samples) == [[], [], []]


@pytest.mark.parametrize("gain", [1, 5])
@pytest.mark.parametrize("louder", [np.s_[70_000:72_400], np.s_[64_000:]], ids=["knock", "talk"])
def test_something_loud_meanwhile_does_not_make_a_dropout_a_gate(louder, gain):
    samples = MIXTURE[:, :2] * [1, gain]
    samples[louder] *= 10
    samples[64_000:, 1] = 0
    assert silences(samples) == [[], [[64_000, len(samples)]]]


@pytest.mark.parametrize(
    "rest",
    [
        0.01 * MIXTURE[64_000:, 1],
        0.05 * MIXTURE.std() * NOISE[64_000:, 1],
        0.3 * np.exp(-np.arange(len(MIXTURE) - 64_000) / (0.3 * RATE)),
    ],
    ids=["turned down", "loud hiss", "unplugged"],
)
def test_a_channel_that_keeps_a_trace_of_signal_is_off(rest):
    samples = MIXTURE[:, :2].copy()
    samples[64_000:, 1] = rest
    first, [span] = silences(samples)
    assert first == []
    assert span == pytest.approx([64_000, len(samples)], abs=0.2 * RATE)


@pytest.mark.parametrize("share", [0.03, 0.1, 0.3])
@pytest.mark.parametrize("bleed", [0.1, 0.02])
def test_a_guest_who_speaks_once_does_not_turn_the_host_off(share, bleed):
    guest = np.arange(5 * len(NOISE)) > (1 - share) * 5 * len(NOISE)
    speech = 0.1 * NOISE[:, :2] * np.sin(np.arange(len(NOISE)) * 9 / RATE)[:, None] ** 4
    voices = np.tile(speech, (5, 1)) * np.stack([~guest, guest], axis=1)
    assert silences(voices @ [[1, bleed], [bleed, 1]]) == [[], []]


@pytest.mark.parametrize("guest_db", [-20, -12, -6, 0, 6])
@pytest.mark.parametrize("bleed", [0.2, 0.05])
@pytest.mark.parametrize("unused", [0, 1, 2])
def test_a_softer_or_louder_guest_does_not_turn_the_host_off(guest_db, bleed, unused):
    seconds = np.arange(len(NOISE)) / RATE
    speaking = np.stack([(seconds < 4) | (seconds > 10), (seconds > 3) & (seconds < 8)], axis=1)
    speech = 0.1 * NOISE[:, :2] * np.sin(9 * seconds)[:, None] ** 4 * [1, 10 ** (guest_db / 20)]
    samples = np.pad(speech * speaking @ [[1, bleed], [bleed, 1]], [(0, 0), (0, unused)])
    assert silences(samples) == [[], [], *[[[0, len(samples)]]] * unused]


@pytest.mark.parametrize("seconds", [0.7, 2])
@pytest.mark.parametrize("gust_db", [25, 35])
def test_a_gust_on_one_microphone_during_speech_does_not_turn_the_other_off(seconds, gust_db):
    speech, rate = soundfile.read(crowd.MIXTURE)
    samples, length = np.resize(speech, (60 * rate, 2)), round(seconds * rate)
    samples[20 * rate :][:length, 0] += 10 ** (gust_db / 20) * speech.std() * NOISE[:length, 0]
    found = find_silences(ArrayRecording(samples.astype(np.float32), rate), unreported)
    assert [each.tolist() for each in found] == [[], []]
