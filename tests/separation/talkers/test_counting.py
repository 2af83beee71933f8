from importlib.resources import files

import numpy as np
import pytest
import soundfile
from unmingle.separation.talkers.counting.count import count_sources, weigh
from unmingle.separation.talkers.counting.spares import needed

import unmingle
from tests.separation import drawn
from unmingle.base.errors import InputError
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost

RATE = 16_000
EXAMPLE = files("unmingle.example")


def scene(rng, channels, sources):
    """The example's talkers, or bursts of noise for more microphones than it has."""
    if channels > 2:
        return drawn.scene(rng, channels, sources, seconds=8, rate=RATE)
    paths = [EXAMPLE / f"source_{number + 1}.flac" for number in range(sources)]
    return np.stack([soundfile.read(path, dtype="float32")[0] for path in paths])


def codes(result):
    return [each.code for each in result.metrics.warnings]


@pytest.mark.parametrize(("channels", "sources"), [(2, 1), (2, 2), (2, 3), (4, 2), (4, 4)])
def test_auto_gives_what_the_true_number_gives(rng, channels, sources):
    mixture = scene(rng, channels, sources).sum(axis=0)
    result = unmingle.separate(mixture, RATE, "auto")
    count = result.metrics.count
    assert count.sources == result.metrics.options.sources == sources
    assert count.runner_up != sources
    assert 1 >= count.confidence + count.runner_up_confidence > 2 * count.runner_up_confidence
    given = unmingle.separate(mixture, RATE, sources)
    np.testing.assert_array_equal(result.images, given.images)
    assert given.metrics.count is None


def test_counting_reports_rising_counts_under_its_own_name(rng):
    reports = []
    audio = Normalised.measure(ArrayRecording(scene(rng, 2, 3).sum(axis=0), RATE))
    assert count_sources(audio, 0, lambda *report: reports.append(report)).sources == 3
    stages, done = zip(*reports, strict=True)
    assert set(stages) == {"counting"}
    assert sorted(done) == list(done)
    assert len(set(done)) > 2


def test_limits_apply_to_the_number_counted(rng):
    mixture = scene(rng, 2, 3).sum(axis=0)
    room = JobCost.of(Options(sources=3), InputFacts.of(RATE, 2, len(mixture))).output_bytes
    fits = Limits(max_output_bytes=room)
    assert len(unmingle.separate(mixture, RATE, "auto", limits=fits).images) == 3
    with pytest.raises(InputError, match="3 sources were counted") as refusal:
        unmingle.separate(mixture, RATE, "auto", limits=Limits(max_output_bytes=room - 1))
    assert refusal.value.code == "output_too_large"
    with pytest.raises(InputError, match="3 sources were counted") as refusal:
        unmingle.separate(mixture, RATE, "auto", "bayes", limits=Limits(max_work=1e7))
    assert refusal.value.code == "too_much_work"


@pytest.mark.parametrize(("channels", "sources", "asked"), [(2, 2, 4), (2, 1, 3), (4, 2, 8)])
def test_spare_tracks_are_silent_and_flagged(rng, channels, sources, asked):
    images = scene(rng, channels, sources)
    result = unmingle.separate(images.sum(axis=0), RATE, asked, references=images)
    spare = [each.spare for each in result.metrics.sources]
    assert spare == [False] * sources + [True] * (asked - sources)
    assert codes(result) == ["spare_sources"]
    assert result.metrics.options.sources == result.mixing.columns.shape[2] == asked
    assert not result.images[sources:].any()
    assert drawn.sdr(images, result.images[:sources]).min() > 9
    np.testing.assert_allclose(result.images.sum(axis=0), images.sum(axis=0), atol=1e-5)


@pytest.mark.parametrize(("who", "gain", "start"), [(0, 0.1, 0), (1, 0.18, 0), (1, 1, 6 * RATE)])
def test_a_quiet_or_late_source_is_no_spare(rng, who, gain, start):
    images = scene(rng, 2, 3)
    images[who] *= gain
    images[who, :start] = 0
    assert "spare_sources" not in codes(unmingle.separate(images.sum(axis=0), RATE, 3))


def evidence(present, asked):
    """Unmistakable log odds that 2, 3, ... sources are too many."""
    return [-30.0 if sources <= present else 30.0 for sources in range(2, asked + 1)]


@pytest.mark.parametrize("present", range(1, 9))
def test_clear_evidence_gives_the_true_number(present):
    assert weigh(evidence(present, 8))[present - 1] == pytest.approx(1)
    for asked in range(max(present, 2), 9):
        assert needed(evidence(present, asked)) == present


def test_the_search_outlasts_one_bad_fit_and_spares_the_largest_fits():
    excesses = evidence(4, 8)
    excesses[1] = 10.0
    unasked = iter(excesses)
    assert weigh(unasked).argmax() + 1 == 4
    assert list(unasked)


@pytest.mark.parametrize("asked", range(3, 9))
def test_doubt_goes_to_the_number_asked_for(asked):
    assert needed([0.0] * (asked - 1)) == asked
    assert needed([*evidence(2, asked - 1), 0.0]) == asked, "The last fit may be sound."
    assert needed([0.0, *evidence(2, asked)[1:]]) == asked, "No fit is surely sound."
