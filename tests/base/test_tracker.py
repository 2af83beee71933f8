import pytest

from unmingle.base import tracker as module
from unmingle.base.progress import Stage, held, part
from unmingle.base.tracker import Tracker


@pytest.fixture
def fractions():
    return []


@pytest.fixture
def tracker(fractions):
    tracker = Tracker(lambda _, fraction: fractions.append(fraction))
    tracker.expect(Stage.SEPARATING)
    return tracker


def test_a_steps_stages_and_a_users_own_share_its_count(tracker, fractions):
    for block, stage in enumerate([Stage.SEPARATING, Stage.REFINING, "mine", Stage.WRITING]):
        part(tracker, block, 4)(stage, 0.5)
    assert fractions == pytest.approx([1 / 8, 3 / 8, 5 / 8, 7 / 8])


def test_an_earlier_or_a_held_stage_moves_nothing(tracker, fractions):
    tracker(Stage.WRITING, 0.5)
    tracker(Stage.ALIGNING, 0.9)
    held(tracker, Stage.WRITING, 1, 2)(Stage.SCORING, 1)
    assert fractions == pytest.approx([0.5] * 3)


def test_a_step_counts_only_if_it_is_expected(tracker, fractions):
    tracker.expect(Stage.SCORING)
    tracker(Stage.DECODING, 1)
    tracker(Stage.WRITING, 1)
    tracker.complete(Stage.ENCODING)
    assert fractions[0] == 0 < fractions[1] < fractions[2] == 1


def test_each_stage_gets_the_time_before_its_reports(monkeypatch):
    monkeypatch.setattr(module, "perf_counter", iter([10, 11, 13, 17]).__next__)
    tracker = Tracker()
    for stage in (Stage.DECODING, "mine", Stage.DECODING):
        tracker(stage, 1)
    assert tracker.timings() == {"decoding": 5, "mine": 2, "total": 7}
