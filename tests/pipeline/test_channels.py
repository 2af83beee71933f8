"""Channels as recorders and calls deliver them, through the Python call."""

import re

import numpy as np
import pytest
from scipy import ndimage

import unmingle
from simulation.instruments import ensemble
from tests.separation import drawn, voices
from tests.separation.voices import RATE
from unmingle.output.previews.stereo_pair import choose_stereo_pairs

SECONDS = 8
RNG = np.random.default_rng(0)
IMAGES = voices.conversation(RNG, 3, 2, SECONDS)
MIXTURE = IMAGES.sum(axis=0)
CALLERS = np.float32([voices.voice(RNG, SECONDS) for _ in range(3)])
TIMES = np.arange(SECONDS * RATE) / RATE


def separated(*columns, sources=2, method="spatial", **options):
    audio = np.column_stack(columns).astype(np.float32)
    result = unmingle.separate(audio, RATE, sources, method, **options)
    if not options:
        np.testing.assert_allclose(drawn.tracks(result).sum(axis=0), audio, atol=1e-5)
    return result


def details(result, code):
    return [each.detail for each in result.metrics.warnings if each.code == code]


def delayed(sound, seconds):
    return np.roll(sound, round(seconds * RATE), axis=0) * (seconds <= TIMES)


def levelled(sound):
    levels = np.sqrt(ndimage.gaussian_filter1d(np.square(MIXTURE).mean(axis=1), 800))
    return sound * np.clip(levels.mean() / levels, 0.25, 4)[:, None]


@pytest.fixture(scope="module")
def plain():
    return separated(MIXTURE)


FOREIGN = {
    "timecode": 0.1 * (np.cumsum(RNG.integers(2, size=len(TIMES) // 4)) % 2 * 2 - 1).repeat(4),
    "hiss": 0.2 * RNG.normal(size=len(TIMES)),
    "hum": 0.02 * np.sin(100 * np.pi * TIMES) + 1e-4 * RNG.normal(size=len(TIMES)),
    "clicks": 0.3 * np.sin(2000 * np.pi * TIMES) * (TIMES % 0.5 < 0.02),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_channel_with_no_talker_goes_to_the_background_and_changes_no_other(plain, kind):
    result = separated(FOREIGN[kind], MIXTURE)
    np.testing.assert_array_equal(result.images[..., 1:], plain.images)
    np.testing.assert_array_equal(result.background[:, 0], np.float32(FOREIGN[kind]))
    assert [each[:9] for each in details(result, "channel_left_out")] == ["Channel 1"]
    assert [each.delays_ms[:2] for each in result.metrics.sources] == [[None, 0]] * 2


def test_timecode_that_leaks_into_a_microphone_is_left_out_too():
    result = separated(MIXTURE + 0.003 * FOREIGN["timecode"][:, None], FOREIGN["timecode"])
    assert details(result, "channel_left_out")


def test_with_no_background_the_sources_share_what_is_foreign():
    result = separated(MIXTURE, FOREIGN["hiss"], method="mask")
    np.testing.assert_allclose(result.images[0, :, 3], FOREIGN["hiss"] / 2, atol=1e-6)


@pytest.mark.parametrize("kind", ["hiss", "timecode"])
def test_one_microphone_beside_such_a_channel_is_refused(kind):
    with pytest.raises(unmingle.InputError, match="channel 2 is silent, or holds") as refusal:
        separated(MIXTURE[:, 0], FOREIGN[kind])
    assert refusal.value.code == "no_spatial_information"


@pytest.mark.parametrize("late", [0, 0.005, 0.1])
def test_one_microphone_beside_its_levelled_copy_is_refused(late):
    with pytest.raises(unmingle.InputError, match="through a compressor") as refusal:
        separated(MIXTURE[:, 0], delayed(levelled(MIXTURE[:, :1])[:, 0], late))
    assert refusal.value.code == "no_spatial_information"


def test_a_levelled_copy_of_a_partys_channel_stays_with_that_party():
    result = separated(CALLERS[0], levelled(CALLERS[:1].T), CALLERS[1], sources="auto")
    assert sorted(result.images.any(axis=1).tolist()) == [[False, False, True], [True, True, False]]


@pytest.mark.parametrize("weights", [[[1, 1, 1]], [[1, 0.6, 0.2], [0.2, 0.6, 1]]])
@pytest.mark.parametrize("late", [0, 0.05])
def test_a_recorders_levelled_mix_is_left_out_and_is_nobodys_nearest(plain, weights, late):
    mixes = [delayed(each, late) for each in levelled(MIXTURE @ np.transpose(weights)).T]
    result = separated(MIXTURE, *mixes)
    assert len(details(result, "channel_left_out")) == len(mixes)
    assert (
        drawn.sdr(IMAGES, result.images[..., :3]).mean()
        > drawn.sdr(IMAGES, plain.images).mean() - 1
    )
    nearest = separated(MIXTURE, *mixes, method="mask", microphone="nearest").metrics.sources
    assert all(each.microphone <= 3 for each in nearest)


@pytest.mark.parametrize("sources", ["auto", 3])
@pytest.mark.parametrize("method", ["best", "ssdc"])
def test_channels_with_no_bleed_come_back_untouched(sources, method):
    result = separated(*CALLERS, sources=sources, method=method)
    channels = result.images.std(axis=1).argmax(axis=1)
    np.testing.assert_array_equal(result.images, (CALLERS.T * np.eye(3)[channels, None]))
    metrics = result.metrics
    assert [each.code for each in metrics.warnings] == ["no_bleed"] * 3
    assert (metrics.method.name, metrics.options.sources) == ("none", 3)
    assert {(each.kind, each.confidence) for each in metrics.sources} == {("speech", 1)}
    assert choose_stereo_pairs(metrics)[1:4] == [(each, each) for each in channels]


@pytest.mark.parametrize("in_turns", [False, True])
@pytest.mark.parametrize("kind", ["fixed", "stereo", "levelled"])
def test_parties_beside_their_mix_come_back_untouched(kind, in_turns):
    on = (np.arange(3)[:, None] == TIMES // 0.9 % 3) | (not in_turns)
    parties = np.float32(CALLERS * on + 1e-4 * np.random.default_rng(2).normal(size=on.shape)).T
    mixes = parties @ ([[1, 0.2], [0.6, 0.6], [0.2, 1]] if kind == "stereo" else np.ones((3, 1)))
    result = separated(parties, levelled(mixes) if kind == "levelled" else mixes, sources="auto")
    channels = result.images[..., :3].std(axis=1).argmax(axis=1)
    np.testing.assert_array_equal(result.images[..., :3], parties * np.eye(3)[channels, None])
    assert len(details(result, "channel_left_out")) == mixes.shape[1]
    assert not result.background.any()


def test_a_fixed_mix_of_a_rooms_microphones_is_kept():
    result = separated(MIXTURE, MIXTURE.mean(axis=1))
    assert [each.code for each in result.metrics.warnings] == ["redundant_channels"]


def test_a_caller_who_says_little_is_tied_to_the_microphone_that_hears_the_loudspeaker():
    remote = np.float32(CALLERS[0] * (TIMES % 2 < 0.6))
    echo = voices.heard(remote[None], voices.seats(np.random.default_rng(2), 1, 1))[0, :, 0]
    hiss = 1e-4 * np.random.default_rng(2).normal(size=len(TIMES))
    result = separated(echo + CALLERS[1] * (TIMES % 2 > 0.7), remote + hiss)
    assert not details(result, "no_bleed")


def test_a_copy_of_a_partys_channel_and_faint_crosstalk_are_no_bleed():
    turns = np.arange(2)[:, None] == TIMES // 1.7 % 2
    first, second = CALLERS[:2] * turns + 0.002 * (CALLERS[:2] * turns)[::-1]
    result = separated(first, first, second, sources="auto")
    assert sorted(result.images.any(axis=1).tolist()) == [[False, False, True], [True, True, False]]


@pytest.mark.parametrize(("sources", "code"), [(2, "more_sources"), (4, "spare_sources")])
def test_a_given_count_holds_for_channels_with_no_bleed(sources, code):
    result = separated(*CALLERS, sources=sources)
    assert len(result.images) == sources
    assert details(result, code)


def test_too_low_a_bound_leaves_as_many_tracks_as_it_can():
    assert len(separated(*CALLERS, sources="auto", max_sources=2).images) == 2


def test_a_faint_echo_of_the_other_party_moves_nothing():
    first, second = CALLERS[:2] * (np.arange(2)[:, None] == TIMES // 2 % 2)
    result = separated(first + 0.002 * delayed(second, 0.2), second + 0.002 * delayed(first, 0.2))
    assert [each.code for each in result.metrics.warnings] == ["no_bleed"] * 2


def test_a_call_with_music_on_hold_and_an_announcement_comes_back_untouched(rng):
    music, notice = ensemble(rng, 1, 32 * RATE, RATE)[0], voices.voice(rng, 1.5)
    first = np.r_[notice, 0.2 * music / music.std(), CALLERS[0]]
    result = separated(first, np.r_[notice, voices.voice(rng, 32 + SECONDS)], sources="auto")
    assert len(details(result, "no_bleed")) == len(result.images) == 2


def test_a_caller_beside_a_room_is_untouched_and_the_room_is_separated(plain):
    result = separated(MIXTURE, CALLERS[0], sources=3)
    caller = result.images[..., 3].any(axis=1)
    np.testing.assert_array_equal(result.images[caller, :, 3], CALLERS[:1])
    np.testing.assert_array_equal(result.images[~caller, :, :3], plain.images)
    assert result.mixing.covariances.shape[1:] == (3, 4, 4)


def test_a_caller_who_speaks_once_in_minutes_is_not_taken_for_hiss():
    rng = np.random.default_rng(1)
    host = np.tile(CALLERS[0], 25)
    guest = 1e-4 * rng.normal(size=len(host))
    guest[101 * RATE : 103 * RATE] += CALLERS[1, : 2 * RATE]
    assert len(separated(host, guest, sources="auto").images) == 2


@pytest.mark.parametrize("seconds", [0.06, 0.7])
def test_a_channel_that_lags_within_a_file_is_lined_up(plain, seconds):
    images = IMAGES.copy()
    images[..., 1] = [delayed(each, seconds) for each in IMAGES[..., 1]]
    result = separated(images.sum(axis=0))
    assert drawn.sdr(images[:, RATE:-RATE], result.images[:, RATE:-RATE]).min() > 14
    [detail] = details(result, "unsynchronized_input")
    assert re.match(r"Channel 2 lags \S+ s behind the group of channels 1 and 3\.", detail)
    assert float(re.search(r"([\d.]+) s ", detail)[1]) == pytest.approx(seconds, abs=0.001)


def test_the_ends_that_a_lag_leaves_empty_are_no_dropout_but_a_mute_is():
    columns = [FOREIGN["hiss"], MIXTURE[:, 0], delayed(MIXTURE[:, 1], 0.3), MIXTURE[:, 2]]
    assert not details(separated(*columns), "channel_dropout")
    columns[2] *= np.abs(TIMES - 4) > 0.25
    [detail] = details(separated(*columns), "channel_dropout")
    assert detail.startswith("Channel 3 is silent from 3.75 to 4.25 s, while")


def test_nor_is_a_faint_start_beside_such_an_end():
    early = MIXTURE[:, 0] * np.where(TIMES < 0.12, 1e-5, 1)
    late = delayed(MIXTURE[:, 1], 0.06) + CALLERS[0] * (TIMES < 0.2)
    assert [each.code for each in separated(early, late).metrics.warnings] == [
        "unsynchronized_input"
    ]


def test_a_narrowband_microphone_counts_where_it_hears():
    images = IMAGES[..., ::2].copy()
    hertz = np.fft.rfftfreq(len(TIMES), 1 / RATE)
    images[..., 1] = np.fft.irfft(np.fft.rfft(images[..., 1]) * (hertz >= 300) * (hertz < 3400))
    result = separated(np.round(2**15 * images.sum(axis=0)) / 2**15)
    [detail] = details(result, "narrowband_channel")
    assert detail.startswith("Channel 2 hears nothing below")
    assert drawn.sdr(images, result.images).min() > 10
