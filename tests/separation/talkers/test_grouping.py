"""From the judge's log odds to talkers and their number."""

import numpy as np
import pytest

from unmingle.separation.talkers.counting import Counter, likeliest
from unmingle.separation.talkers.grouping import chances, fillable, groupings, mistaken, owners
from unmingle.separation.talkers.judge import Verdict


def verdict(whose, complete=9, crowded=-9):
    """A sure one. None stands for a position that is no talker's."""
    same = np.array([[9.0 if a == b else -9 for a in whose] for b in whose])
    talker = np.array([-9.0 if each is None else 9 for each in whose])
    return Verdict(talker, -talker, same, np.array([-complete, 0, 0]), crowded)


def test_a_talkers_positions_count_once_and_an_overlap_not_at_all():
    sure = verdict([0, 1, 0, None, 2])
    assert chances(sure)[2] > 0.99
    assert sorted(groupings(sure)[3].groups) == [[0, 2], [1], [4]]


def test_for_another_count_the_least_sure_decision_is_undone():
    doubtful = verdict([0, 0, 1, 1, 2])
    doubtful.same[2, 3] = doubtful.same[3, 2] = 1
    doubtful.talker[4] = 2
    assert sorted(groupings(doubtful)[4].groups) == [[0, 1], [2], [3], [4]]
    assert sorted(groupings(doubtful)[2].groups) == [[0, 1], [2, 3]]
    assert chances(doubtful)[3] / chances(doubtful)[2] == pytest.approx(np.exp(-1), rel=0.01)


def test_doubt_that_everyone_was_found_goes_to_greater_numbers():
    spread = chances(verdict([0, 1], complete=0))
    assert [spread[1], spread[2:].sum()] == pytest.approx([0.5, 0.5], abs=0.01)


def test_someone_with_no_track_joins_the_most_alike_and_noise_goes_to_the_background():
    sure = verdict([0, 1, 2, None])
    sure.same[1, 2] = sure.same[2, 1] = -3
    whose = owners(sure, 2)
    assert whose[1] == whose[2] != whose[0]
    assert whose[3] == -1


@pytest.mark.parametrize(
    ("log_odds", "count", "expected"),
    [
        (-9, 3, [[0, 0], [0, 0], [0, 0]]),
        (0, 3, [[0, 0], [0, 1 / 7], [0, 3 / 5]]),
        (-8, 2, [[0, 0], [1 / 4, 0]]),
    ],
)
def test_mistakes_are_the_shares_that_a_track_has_and_lacks_wrongly(log_odds, count, expected):
    unsure = verdict([0, 1, 2, None])
    unsure.same[1, 2] = unsure.same[2, 1] = log_odds
    whose = {0: 0, 1: 1, 2: count - 1}
    np.testing.assert_allclose(mistaken(unsure, whose, np.array([9, 9, 3, 9])), expected, atol=2e-3)


def test_a_spare_track_is_filled_by_a_doubtful_talker_and_never_by_noise():
    doubtful = verdict([0, 1, None])
    doubtful.talker[2] = -2
    assert fillable(doubtful, 4) == 2
    doubtful.noise[2] = -2
    assert fillable(doubtful, 4) == 3


@pytest.mark.parametrize(
    ("crowded", "expected", "count", "fits"),
    [
        (-9, None, 2, []),
        (9, None, 3, [2, 3, 4, 5, 6]),
        (9, 3, 3, [3]),
        (9, 2, 3, [2, 2, 3, 4, 5, 6]),
    ],
)
def test_bins_are_fitted_only_in_a_crowd_and_until_the_count_stops_rising(
    crowded, expected, count, fits
):
    made = []

    def from_bins(positions):
        made.append(positions)
        return verdict(np.arange(positions) % 3, complete=9 if positions > 2 else -9)

    counter = Counter(verdict([0, 1], 0, crowded), from_bins, seconds=60)
    assert (counter.chances(expected).argmax() + 1, made) == (count, fits)


@pytest.mark.parametrize(("seconds", "present", "in_bins"), [(60, 2, False), (8, 3, True)])
def test_a_clip_is_too_short_to_show_that_nobody_is_left(seconds, present, in_bins):
    counter = Counter(verdict([0, 1]), None, seconds)
    assert counter.present(3, counter.chances()) == present
    assert counter.needs_bins(present, counter.chances()) == in_bins


def test_bounds_rule_numbers_out():
    spread = np.pad([0.1, 0.6, 0.2, 0.1], (0, 12))
    count = likeliest(spread, range(3, 17))
    assert (count.sources, count.runner_up) == (3, 4)
    assert count.confidence == pytest.approx(2 / 3)


@pytest.mark.parametrize(("by_bins", "count"), [(9, 3), (-9, 1)])
def test_a_fit_to_the_bins_is_asked_if_the_solos_half_doubt_a_crowd(by_bins, count):
    counter = Counter(verdict([0], crowded=-2), lambda _: verdict([0, 1, 2], crowded=by_bins), 60)
    assert counter.chances().argmax() + 1 == count
