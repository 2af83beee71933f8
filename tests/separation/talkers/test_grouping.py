"""From the judge's log odds to talkers and their number."""

import numpy as np
import pytest

from unmingle.separation.talkers.finding import weigh
from unmingle.separation.talkers.grouping import chances, groupings
from unmingle.separation.talkers.judge import Verdict


def verdict(whose, complete=9, crowded=-9):
    """A sure one. None stands for a position that is no talker's."""
    same = np.array([[9.0 if a == b else -9 for a in whose] for b in whose])
    talker = np.array([-9.0 if each is None else 9 for each in whose])
    return Verdict(talker, -talker, same, complete, crowded)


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


@pytest.mark.parametrize(("crowded", "count", "next_fit"), [(-9, 2, 2), (9, 3, 6)])
def test_bins_are_fitted_only_in_a_crowd_and_until_the_count_stops_rising(crowded, count, next_fit):
    fits = (verdict(np.arange(n) % 3, complete=9 if n > 2 else -9) for n in range(2, 9))
    assert weigh(verdict([0, 1], 0, crowded), fits).argmax() + 1 == count
    assert len(next(fits).talker) == next_fit
