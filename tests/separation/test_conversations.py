"""People who take turns over noise, through the Python call."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from simulation.instruments import ensemble
from tests import crowd
from tests.separation import drawn, voices
from tests.separation.voices import RATE
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.output.turns import rttm
from unmingle.schema.metrics import Interval, SourceFacts
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.methods.spatial.gates import Gating
from unmingle.separation.methods.spatial.spec import MOST_POSITIONS_AT_ONCE
from unmingle.separation.talkers.finding import find_talkers
from unmingle.separation.talkers.found import Talkers, cell_times

TURNS = [(0, 0.5, 4), (1, 3.5, 7), (2, 8, 11), (0, 12, 15), (2, 14.5, 18), (1, 19, 23)]
NAMES = ["Ann", "Bo Li", "Çelik"]


def talk(rng, turns=TURNS, channels=3, setting=voices.conversation):
    seconds = int(turns[-1][2]) + 1
    talkers = max(talker for talker, _, _ in turns) + 1
    gates = np.zeros((talkers, seconds * RATE, 1), np.float32)
    for talker, start, end in turns:
        gates[talker, int(start * RATE) : int(end * RATE)] = 1
    return gates * setting(rng, channels, talkers, seconds)


def fan(rng, images, snr_db):
    """From one place, over the microphones' own hiss."""
    hum = signal.lfilter([1], [1, -0.9], rng.normal(size=images.shape[1]))
    noise = np.stack([np.roll(hum, 3 * channel) for channel in range(images.shape[2])], axis=1)
    noise += 0.3 * rng.normal(size=noise.shape)
    return np.float32(noise / noise.std() * images.sum(axis=0).std() * 10 ** (snr_db / -20))


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(0)
    images = talk(rng)
    return images, fan(rng, images, 8)


def separated(scene, method="spatial", **options):
    images, noise = scene
    return unmingle.separate(images.sum(axis=0) + noise, RATE, method=method, **options)


def owners(images, result):
    """The talker of each source."""
    return np.einsum("ktm,ntm->kn", result.images, images).argmax(axis=1)


def codes(result):
    return [each.code for each in result.metrics.warnings]


@pytest.mark.parametrize("method", ["refined", "spatial"])
def test_each_talker_gets_a_track_and_the_fan_the_background(scene, method):
    (images, noise), result = scene, separated(scene, method)
    assert drawn.sdr(images, result.images).min() > 13
    assert drawn.sdr(noise[None], result.background[None]) > 10
    whole = images.sum(axis=0) + noise
    np.testing.assert_allclose(drawn.tracks(result).sum(axis=0), whole, atol=1e-5)
    metrics = result.metrics
    assert (metrics.count.sources, codes(result)) == (3, [])
    assert (metrics.method.name, metrics.method.start) == (method, "solos")
    assert ("refiner" in metrics.method.weights) == (method == "refined")
    level = 20 * np.log10(result.background.std())
    assert metrics.background.level_db == pytest.approx(level, abs=0.01)
    for talker, source, track in zip(
        owners(images, result), metrics.sources, result.images, strict=True
    ):
        turns = [turn[1:] for turn in TURNS if turn[0] == talker]
        found = [(each.start, each.end) for each in source.intervals]
        np.testing.assert_allclose(found, turns, atol=0.3)
        assert np.abs(track[int((turns[0][1] + 1.5) * RATE) :][:RATE]).max() < 1e-3 * track.std()


def test_a_murmur_that_the_survey_missed_is_heard_under_another_talker(rng):
    images = talk(rng, [(2, 5, 5.6), *TURNS])
    audio = Normalised.measure(ArrayRecording(images.sum(axis=0) + fan(rng, images, 25), RATE))
    options = Options(sources=3, method="spatial")
    talkers = find_talkers(audio, options)
    times = cell_times(len(talkers.sound))
    shares = talkers.shares.copy()
    shares[shares[:, (times > 8) & (times < 11)].mean(axis=1).argmax(), times < 7] = 0
    separator = engine.fit(audio, options, replace(talkers, shares=shares))
    found = np.concatenate(list(separator.blocks()), axis=1)
    assert drawn.sdr(images[2:, : 7 * RATE], found[:, : 7 * RATE]) > 8


def test_a_clean_conversation_loses_nothing_to_the_background(scene):
    result = separated((scene[0], 0))
    assert result.background.std() < 0.03 * scene[0].sum(axis=0).std()


def test_steady_noise_is_taken_from_under_talkers_who_never_pause(rng):
    images = voices.conversation(rng, 3, 2, seconds=8)
    noise = fan(rng, images, 10)
    result = separated((images, noise), sources=2)
    assert result.metrics.method.start == "bins"
    assert drawn.sdr(noise[None], result.background[None]) > 2
    assert drawn.sdr(images, result.images).min() > 8


def test_room_tone_before_talkers_who_never_pause_costs_nothing(rng):
    images = voices.conversation(rng, 2, 3, seconds=8)
    waiting = np.pad(images, [(0, 0), (24 * RATE, 0), (0, 0)])
    hiss = np.float32(0.01 * images.sum(axis=0).std() * rng.normal(size=waiting.shape[1:]))
    early = separated((waiting, hiss), sources=3, window_ms=256)
    on_time = separated((images, hiss[-8 * RATE :]), sources=3, window_ms=256)
    assert early.images[:, : 20 * RATE].std() < 0.01 * hiss.std()
    assert drawn.sdr(waiting, early.images).mean() > drawn.sdr(images, on_time.images).mean() - 0.5


def test_noise_that_sets_in_halfway_goes_to_the_background(rng):
    turns = [(n % 2, 4 * n + 0.5, 4 * n + 3.6) for n in range(24)]
    images = talk(rng, turns, channels=2)
    noise = fan(rng, images, 8) * np.where(np.arange(images.shape[1]) < 48 * RATE, 0.1, 1)[:, None]
    result = separated((images, noise))
    assert drawn.sdr(images[:, 64 * RATE :], result.images[:, 64 * RATE :]).min() > 11


def test_twelve_talkers_get_twelve_tracks(rng):
    turns = [(n % 12, 2.5 * n + 0.3, 2.5 * n + 2.4) for n in range(24)]
    images = talk(rng, turns, 4, voices.meeting)
    result = separated((images, fan(rng, images, 25)))
    assert len(result.images) == 12
    assert drawn.sdr(images[:, ::8], result.images[:, ::8]).min() > 10


def test_too_few_sources_are_warned_of_and_no_talker_goes_to_the_background(scene):
    result = separated(scene, sources=2)
    assert "more_sources" in codes(result)
    assert drawn.sdr(scene[0].sum(axis=0)[None], result.images.sum(axis=0)[None]) > 13


def test_the_fan_fills_no_spare_track(scene):
    result = separated(scene, sources=8)
    assert result.metrics.sources[-1].spare
    assert drawn.sdr(scene[1][None], result.background[None]) > 10


@pytest.mark.parametrize(("bounds", "count"), [({"max_sources": 2}, 2), ({"min_sources": 4}, 4)])
def test_the_count_keeps_to_its_bounds(scene, bounds, count):
    assert len(separated(scene, **bounds).images) == count


def test_the_papers_methods_have_no_background(scene):
    result = separated(scene, "mask")
    assert (len(result.images), result.background, result.metrics.background) == (3, None, None)


def test_instruments_are_other_sounds_and_are_not_in_the_rttm(rng):
    images = drawn.in_room(rng, ensemble(rng, 2, 6 * 8000, 8000), 2)
    metrics = unmingle.separate(images.sum(axis=0), 8000, 2).metrics
    assert [(each.kind, bool(each.intervals)) for each in metrics.sources] == [("other", True)] * 2
    assert rttm(metrics.sources, "song.wav") == ""


def turns_file(folder, turns):
    lines = (
        f"SPEAKER take 1 {start} {end - start} <NA> <NA> {NAMES[talker]} <NA> <NA>\n"
        for talker, start, end in turns
    )
    (folder / "take.rttm").write_text("".join(lines), encoding="utf-8")
    return folder / "take.rttm"


@pytest.mark.parametrize("method", ["spatial", "ssdc"])
def test_known_turns_name_the_tracks_and_are_reported(scene, tmp_path, method):
    result = separated(scene, method, activity=turns_file(tmp_path, TURNS))
    assert result.metrics.method.start == ("activity" if method == "spatial" else "bins")
    for talker, source in zip(owners(scene[0], result), result.metrics.sources, strict=True):
        assert source.name == NAMES[talker]
        turns = [turn[1:] for turn in TURNS if turn[0] == talker]
        assert [(each.start, each.end) for each in source.intervals] == turns
    assert "<NA> Bo_Li <NA>" in rttm(result.metrics.sources, "take.wav")


TWO_NAMES = [turn for turn in TURNS if turn[0] != 2]


@pytest.mark.parametrize("known", [TURNS[:3], TWO_NAMES, [*TURNS[:3], TURNS[5]]])
def test_speech_that_the_known_turns_leave_out_is_kept(scene, tmp_path, known):
    result = separated(scene, activity=turns_file(tmp_path, known))
    assert drawn.sdr(scene[0], result.images).min() > 13
    names = {each.name for each in result.metrics.sources} - {None}
    assert (len(result.images), names) == (3, {NAMES[talker] for talker, _, _ in known})


def test_someone_with_no_name_and_no_track_is_not_taken_for_noise(scene, tmp_path):
    result = separated(scene, sources=2, activity=turns_file(tmp_path, TWO_NAMES))
    assert "more_sources" in codes(result)
    assert drawn.sdr(scene[0].sum(axis=0)[None], result.images.sum(axis=0)[None]) > 13


def test_turns_that_all_overlap_change_nothing_but_the_names(tmp_path):
    audio, rate = soundfile.read(crowd.MIXTURE)
    path = turns_file(tmp_path, [(0, 0, 9), (1, 0, 9)])
    result = unmingle.separate(audio, rate, method="spatial", activity=path)
    plain = unmingle.separate(audio, rate, method="spatial")
    np.testing.assert_array_equal(result.images, plain.images)
    assert {each.name for each in result.metrics.sources} == {*NAMES[:2], None}


@pytest.mark.parametrize("sources", [1, 9])
def test_a_wrong_count_sends_no_crowd_to_the_background(sources):
    audio, rate = soundfile.read(crowd.MIXTURE)
    assert not unmingle.separate(audio, rate, sources, "spatial").background.any()


def test_an_unnamed_source_takes_no_given_name_as_its_label():
    turn = [Interval(start=0, end=1)]
    sources = [
        SourceFacts.model_construct(index=index, name=name, intervals=turn)
        for index, name in [(1, "source_2"), (2, None)]
    ]
    assert len({line.split()[7] for line in rttm(sources, "take").splitlines()}) == 2


def test_known_turns_part_two_talkers_in_one_place(rng, tmp_path):
    turns = [(n % 3, 3 * n + 0.5, 3 * n + 2.4) for n in range(6)]
    heard = talk(rng, [(min(talker, 1), *times) for talker, *times in turns])
    third = np.isin(np.arange(heard.shape[1]) // (3 * RATE), [2, 5])[:, None]
    images = np.stack([heard[0], heard[1] * ~third, heard[1] * third])
    result = separated((images, fan(rng, images, 25)), activity=turns_file(tmp_path, turns))
    assert drawn.sdr(images, result.images).min() > 13


def test_of_too_many_positions_in_a_block_every_talker_keeps_one():
    whose = [0] * 30 + [1]
    shares = np.linspace(1, 0.3, 31, dtype=np.float32)[:, None] * np.ones(8, np.float32)
    deaf = SimpleNamespace(shares=lambda spectra, tenure: np.zeros(tenure.shape, np.float32))
    talkers = Talkers(2, "solos", whose, shares, shares > 0, shares[0])
    opening = Gating(talkers, deaf).at(None, cell_times(8))
    assert opening.positions == [*range(MOST_POSITIONS_AT_ONCE - 1), 30]
