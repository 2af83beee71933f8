from importlib.resources import files

import numpy as np
import pytest
import soundfile

import unmingle
from tests.separation import drawn
from unmingle.errors import InputError
from unmingle.limits import Limits
from unmingle.separation.counting.count import weigh
from unmingle.separation.counting.spares import needed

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


def test_the_papers_methods_count_too_and_progress_only_rises(rng):
    reports = []
    mixture = scene(rng, 2, 3).sum(axis=0)
    result = unmingle.separate(
        mixture, RATE, "auto", "mask", progress=lambda *report: reports.append(report)
    )
    stages, done = zip(*reports, strict=True)
    assert len(result.images) == 3
    assert "counting" in stages
    assert np.diff(done).min() > -1e-9


def test_limits_apply_to_the_number_counted(rng):
    mixture = scene(rng, 2, 3).sum(axis=0)
    fits = Limits(max_output_bytes=3 * mixture.nbytes)
    assert len(unmingle.separate(mixture, RATE, "auto", limits=fits).images) == 3
    with pytest.raises(InputError, match="3 sources were counted") as refusal:
        unmingle.separate(mixture, RATE, "auto", limits=Limits(max_output_bytes=2 * mixture.nbytes))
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


def test_the_search_outlasts_one_bad_fit_and_stops_two_beyond():
    excesses = iter([-5, 1, -4, 3, 3, 9])
    assert weigh(excesses).argmax() + 1 == 4
    assert list(excesses) == [9]


@pytest.mark.parametrize(
    ("excesses", "kept"),
    [
        ([-5, 3, 4], 2),
        ([-5, 0, 5], 3),
        ([-5, 2], 3),
        ([-1, 4, 4], 4),
        ([-5, 5, 5, -1], 5),
        ([5], 1),
    ],
)
def test_doubt_goes_to_the_number_asked_for(excesses, kept):
    assert needed(excesses) == kept
