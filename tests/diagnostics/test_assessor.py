from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from tests import crowd
from tests.podcast import RATE, podcast
from unmingle.diagnostics.assessor import chunks
from unmingle.diagnostics.diagnosis import Diagnosis
from unmingle.diagnostics.turns import turn_frames
from unmingle.separation.talkers.found import Talkers

TRUTH = np.stack([soundfile.read(path, dtype="float32")[0] for path in crowd.SOURCES])
MIXTURE = TRUTH.sum(axis=0)


@pytest.fixture(scope="module")
def result():
    return unmingle.separate(MIXTURE, RATE, 3, references=TRUTH)


def estimates(metrics):
    return np.array([each.estimated_sdr for each in metrics.sources])


def diagnosed(result, images, rate=RATE, block=10**7):
    """The sources of these images, in their own order."""
    talkers = replace(Talkers.all_at_once(3), sound=np.ones(66), chances=np.array([0, 0, 1.0]))
    diagnosis = Diagnosis(result.mixing, talkers, result.metrics.method, len(images), rate)
    for start in range(0, images.shape[1], block):
        diagnosis.add(np.float32(images[:, start : start + block]))
    order, sources = diagnosis.findings()
    return [sources[order.index(number)] for number in range(3)]


def test_the_estimate_is_near_the_true_sdr_and_sets_the_confidence(result):
    weaker = unmingle.separate(MIXTURE, RATE, 3, "map", references=TRUTH).metrics
    for metrics in (result.metrics, weaker):
        true = [each.sdr for each in metrics.scores]
        assert np.abs(estimates(metrics) - true).mean() < 3
        for source in metrics.sources:
            assert (source.confidence > 0.5) == (source.estimated_sdr > 6)
    assert estimates(weaker).mean() < estimates(result.metrics).mean() - 3
    assert result.metrics.warnings == []


def test_tracks_that_hold_two_people_are_warned_of():
    metrics = unmingle.separate(MIXTURE, RATE, 2).metrics
    assert estimates(metrics).min() < 6
    assert "weak_separation" in [each.code for each in metrics.warnings]


def test_the_estimate_falls_as_the_images_blend(result):
    blends = ((1 - part) * result.images + part * MIXTURE / 3 for part in (0, 0.3, 0.8))
    sdrs = [[each.estimated_sdr for each in diagnosed(result, blend)] for blend in blends]
    assert (np.diff(sdrs, axis=0) < -1).all()


@pytest.mark.parametrize(
    ("gain", "offset", "block", "times"),
    [(1e-20, 0, 7001, 1), (1e20, 0, 333, 1), (1, 1, 99_999, 3)],
)
def test_it_depends_on_no_level_offset_block_or_rate(result, gain, offset, block, times):
    images = gain * signal.resample_poly(result.images, times, 1, axis=1) + offset
    pairs = diagnosed(result, images, times * RATE, block), diagnosed(result, result.images)
    for found, usual in zip(*pairs, strict=True):
        assert found.estimated_sdr == pytest.approx(usual.estimated_sdr, abs=0.5)
        assert found.active_share == pytest.approx(usual.active_share, abs=0.03)


def test_faint_sound_above_8_khz_is_not_taken_for_errors_below(result, rng):
    images = signal.resample_poly(result.images, 3, 1, axis=1)
    above = signal.butter(12, 11_000, "highpass", fs=3 * RATE, output="sos")
    shared = 0.2 * images.std() * signal.sosfilt(above, rng.normal(size=images.shape[1:]), axis=0)
    found, usual = (diagnosed(result, each, 3 * RATE) for each in (images + shared, images))
    assert (
        np.mean([a.estimated_sdr - b.estimated_sdr for a, b in zip(usual, found, strict=True)])
        < 1.5
    )


def test_a_long_recording_is_heard_in_chunks_to_the_same_effect(result, monkeypatch):
    images = np.tile(result.images, (1, 3, 1))[:, :-700]
    whole = diagnosed(result, images)
    monkeypatch.setattr(chunks, "_FRAMES", 100)
    for found, usual in zip(diagnosed(result, images, block=50_000), whole, strict=True):
        assert found.estimated_sdr == pytest.approx(usual.estimated_sdr, abs=0.7)
        assert found.intervals[-1].end == pytest.approx(usual.intervals[-1].end, abs=0.1)


def test_a_silent_track_has_no_turns_no_delays_and_no_quality(result):
    silent, *others = diagnosed(result, result.images * np.float32([0, 1, 1])[:, None, None])
    assert (silent.intervals, silent.delays_ms, silent.estimated_sdr) == ([], [None, None], 0)
    assert all(each.intervals for each in others)


def test_a_talker_who_falls_silent_for_minutes_has_no_turn_there_and_keeps_their_quality(result):
    images, seconds = np.tile(result.images, (1, 12, 1)), len(MIXTURE) / RATE
    images[2, len(MIXTURE) :] = 0
    images[2, -len(MIXTURE) :] = 0.01 * result.images[0]
    rare, usual = diagnosed(result, images)[2], diagnosed(result, result.images)[2]
    assert rare.intervals[-1].end < seconds + 0.1
    assert rare.estimated_sdr > usual.estimated_sdr - 4


def test_a_clap_takes_nobodys_turns_away():
    images, noise = podcast()
    quiet = 0.01 * (images.sum(axis=0) + noise)
    clapped = quiet.copy()
    clapped[6 * RATE :][:400] += np.random.default_rng(0).normal(0, 0.3, (400, quiet.shape[1]))
    before, after = (
        sorted(each.active_share for each in unmingle.separate(x, RATE, 3).metrics.sources)
        for x in (quiet, clapped)
    )
    assert after == pytest.approx(before, abs=0.05)


def test_short_pauses_are_bridged_and_blips_dropped():
    chances = np.zeros(2000, np.float32)
    for start, stop in (0, 100), (107, 200), (210, 300), (500, 504), (1900, 2000):
        chances[start:stop] = 0.6
    assert turn_frames(chances).tolist() == [[0, 200], [210, 300], [1900, 2000]]
    assert turn_frames(0 * chances).tolist() == []
