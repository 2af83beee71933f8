import numpy as np
import pytest

import unmingle
from tests.separation.drawn import sdr, tracks
from tests.sync.recorders import RATE, talkers


def muted(images, *dropouts):
    """Each dropout is a channel, and when it is off in seconds."""
    images = images.copy()
    for channel, start, stop in dropouts:
        images[:, round(start * RATE) : round(stop * RATE), channel] = 0
    return images


def separate(images, **options):
    return unmingle.separate(images.sum(axis=0), RATE, **{"sources": len(images), **options})


def details(result, code="channel_dropout"):
    return [each.detail for each in result.metrics.warnings if each.code == code]


@pytest.mark.parametrize("method", ["best", "ssdc"])
@pytest.mark.parametrize(("start", "stop"), [(0, 3), (5, 5.2), (4, 7), (9, 12)])
def test_what_both_microphones_heard_separates_as_if_nothing_had_happened(method, start, stop):
    truths = talkers(12)
    result = separate(muted(truths, (1, start, stop)), method=method)
    both = np.r_[: round(start * RATE), round(stop * RATE) : 12 * RATE]
    untouched = sdr(truths[:, both], separate(truths, method=method).images[:, both])
    assert sdr(truths[:, both], result.images[:, both]).mean() > untouched.mean() - 1
    [detail] = details(result)
    assert detail.startswith(f"Channel 2 is silent from {start:.2f} to {stop:.2f} s,")


@pytest.mark.parametrize("start", [10, 4])
def test_the_rest_separates_as_well_as_the_live_microphones_allow(start):
    truths = talkers(12, channels=3, seed=1)
    result = separate(muted(truths, (0, start, 12)))
    off, on = np.s_[:, start * RATE :, 1:], np.s_[:, : start * RATE]
    by_two = separate(truths[..., 1:]).images[:, start * RATE :]
    assert sdr(truths[off], result.images[off]).mean() > sdr(truths[off], by_two).mean() - 1
    assert sdr(truths[on], result.images[on]).mean() > sdr(truths[off], by_two).mean()
    assert all(None not in each.delays_ms for each in result.metrics.sources)


def test_a_talker_who_begins_after_a_microphone_died_gets_a_track():
    truths = muted(talkers(12, channels=4, seed=1), (3, 5, 12))
    truths[2, : 6 * RATE] = 0
    assert sdr(truths, separate(truths, method="ssdc").images).min() > 10


def test_a_dropout_is_not_counted_as_a_talker():
    assert len(separate(muted(talkers(12, sources=2), (1, 8, 12)), sources="auto").images) == 2


def test_microphones_that_are_never_all_on_serve_in_turn():
    truths = muted(talkers(12, channels=4, seed=1), (0, 0, 7), (3, 5, 12))
    assert sdr(truths, separate(truths).images).min() > 10


def test_two_copies_are_not_preferred_to_a_microphone_that_is_often_off():
    truths = muted(talkers(12)[..., [0, 0, 1]], (2, 4, 12))
    assert sdr(truths[:, : 4 * RATE], separate(truths).images[:, : 4 * RATE]).min() > 6


def test_images_sum_to_the_recording_and_are_silent_where_it_is():
    spans = [(0, 1, 2), (1, 1.5, 2.5), (2, 1.8, 3), (0, 20, 20.1), (1, 30, 40)]
    mixture = muted(talkers(40, channels=3) + np.float32(0.01), *spans).sum(axis=0)
    mixture[8 * RATE : 9 * RATE, 2] = 0.2
    images = tracks(unmingle.separate(mixture, RATE, 3, "spatial"))
    assert np.abs(images.sum(axis=0) - mixture).max() < 1e-4 * mixture.std()
    assert not images[:, mixture == 0].any()


def test_microphones_that_are_hardly_on_together_are_refused():
    with pytest.raises(unmingle.InputError) as refusal:
        separate(muted(talkers(12), (1, 0.15, 12)))
    assert refusal.value.code == "no_spatial_information"


def test_a_dead_channel_is_named():
    result = separate(muted(talkers(6, channels=3), (1, 0, 6)))
    assert details(result, "redundant_channels")[0].startswith("Channel 2 is dead")
    assert not details(result)


def test_a_knock_that_one_microphone_heard_alone_spoils_the_tracks_and_they_say_so():
    quiet = muted(talkers(12), (1, 9, 12))
    knocked = quiet.copy()
    knocked[0, 10 * RATE : 11 * RATE, 0] += np.random.default_rng(0).normal(
        0, 9 * quiet.std(), RATE
    )
    before, after = separate(quiet), separate(knocked)
    assert sdr(quiet, after.images).max() < 3 < sdr(quiet, before.images).min()
    assert details(after, "weak_separation")
    estimates = [[each.estimated_sdr for each in r.metrics.sources] for r in (before, after)]
    assert np.mean(estimates[1]) < np.mean(estimates[0]) - 2
