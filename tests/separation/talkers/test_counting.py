import numpy as np
import pytest
import soundfile

import unmingle
from tests import crowd
from tests.separation import drawn, voices
from unmingle.base.errors import InputError
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.talkers.finding import find_talkers

RATE = 16_000


def scene(rng, channels, sources):
    """The example's talkers, or made-up voices for more microphones than it has."""
    if channels > 2:
        return voices.conversation(rng, channels, sources, seconds=8)
    paths = [crowd.FOLDER / f"source_{number + 1}.flac" for number in range(sources)]
    return np.stack([soundfile.read(path, dtype="float32")[0] for path in paths])


def codes(result):
    return [each.code for each in result.metrics.warnings]


@pytest.mark.parametrize(("channels", "sources"), [(2, 1), (2, 2), (2, 3), (4, 3), (4, 4)])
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
    assert find_talkers(audio, Options(), lambda *report: reports.append(report)).present == 3
    done = [fraction for stage, fraction in reports if stage == "counting"]
    assert {stage for stage, _ in reports} == {"surveying", "counting"}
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


@pytest.mark.parametrize(("channels", "sources", "asked"), [(2, 2, 4), (2, 1, 3), (2, 2, 16)])
def test_spare_tracks_are_silent_and_flagged(rng, channels, sources, asked):
    images = scene(rng, channels, sources)
    result = unmingle.separate(images.sum(axis=0), RATE, asked, references=images)
    spare = [each.spare for each in result.metrics.sources]
    assert spare == [False] * sources + [True] * (asked - sources)
    assert codes(result) == ["spare_sources", *["weak_separation"] * (sources == 1)]
    assert result.metrics.options.sources == result.mixing.columns.shape[2] == asked
    assert not result.images[sources:].any()
    assert drawn.sdr(images, result.images[:sources]).min() > 9
    np.testing.assert_allclose(drawn.tracks(result).sum(axis=0), images.sum(axis=0), atol=1e-5)


@pytest.mark.parametrize(("who", "gain", "start"), [(0, 0.1, 0), (1, 0.18, 0), (1, 1, 6 * RATE)])
def test_a_quiet_or_late_source_is_no_spare(rng, who, gain, start):
    images = scene(rng, 2, 3)
    images[who] *= gain
    images[who, :start] = 0
    assert "spare_sources" not in codes(unmingle.separate(images.sum(axis=0), RATE, 3))
