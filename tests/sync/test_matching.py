import numpy as np
import pytest

from tests.sync.recorders import RATE, files, in_room, recorded, talkers
from unmingle.base.progress import unreported
from unmingle.dsp.clock import Clock
from unmingle.sync.matching import find_clocks


def found(*sounds):
    return find_clocks(files(*sounds), unreported)


def late_ms(each):
    return 1000 * each.clock.inverse().offset / RATE


def halves(delays, seconds=50, **room):
    """One talker in the first half, and another in the second."""
    rng = np.random.default_rng(1)
    first = np.arange(seconds * RATE) < seconds * RATE // 2
    early, late = (rng.normal(size=len(first)) * turn for turn in (first, ~first))
    return in_room(rng, early, delays[0], **room) + in_room(rng, late, delays[1], **room)


@pytest.mark.parametrize(
    ("late", "ppm"), [(0.2, 0), (0, 50), (0.2, -400), (-3, 125), (65, 300), (-65, -20)]
)
def test_finds_offset_and_drift(late, ppm):
    mixture = talkers(100 if abs(late) > 10 else 25).sum(axis=0)
    first = recorded(mixture[:, :1], max(-late, 0))
    _, second = found(first, recorded(mixture[:, 1:], max(late, 0), ppm))
    assert late_ms(second) == pytest.approx(1000 * late, abs=0.3)
    assert 1e6 * second.clock.drift == pytest.approx(ppm, abs=0.3 if ppm else 0)


@pytest.mark.parametrize("echo", [0, 0.05])
@pytest.mark.parametrize("delays", [(-1, 1), (30, -20)])
def test_a_change_of_talker_is_no_drift(delays, echo):
    mixture = halves(delays, echo=echo)
    assert found(mixture[:, :1], mixture[:, 1:])[1] == (Clock(), 0)


@pytest.mark.parametrize("echo", [0, 0.05])
def test_a_change_of_talker_biases_neither_drift_nor_centre(echo):
    mixture = halves((30, -20), echo=echo)
    _, second = found(mixture[:, :1], recorded(mixture[:, 1:], 0.2, 50))
    assert 1e6 * second.clock.drift == pytest.approx(50, abs=0.2)
    assert late_ms(second) == pytest.approx(200 - 1000 * 5 / RATE, abs=0.1)


def test_faint_bleed_is_enough():
    rng = np.random.default_rng(2)
    turn = np.arange(50 * RATE) // (4 * RATE) % 2
    host, guest = (rng.normal(size=len(turn)) * (turn == each) for each in (0, 1))
    mixture = in_room(rng, host, 30, (1, 0.02)) + in_room(rng, guest, -30, (0.02, 1))
    mixture += 0.03 * rng.normal(size=mixture.shape)
    _, second = found(mixture[:, :1], recorded(mixture[:, 1:], 2, -80))
    assert late_ms(second) == pytest.approx(2000, abs=0.3)
    assert 1e6 * second.clock.drift == pytest.approx(-80, abs=0.5)


def test_an_exact_loop_on_one_clock_stays():
    mixture = np.tile(talkers(2).sum(axis=0), (10, 1))
    assert found(mixture[:, :1], mixture[:, 1:])[1] == (Clock(), 0)


def test_a_file_is_tied_through_another_and_a_stranger_to_none():
    near, far, stranger = (talkers(10, seed=seed).sum(axis=0) for seed in range(3))
    between = near[:, 1:] + far[:, :1]
    sounds = stranger, near[:, :1], recorded(far[:, 1:], 1), recorded(between, 0.5)
    clocks = found(*sounds, np.zeros((RATE, 1)), np.ones((5, 1)), np.ones((0, 1)))
    assert [each.leader for each in clocks] == [0, 1, 1, 1, 4, 5, 6]
    assert [late_ms(each) for each in clocks[:4]] == pytest.approx([0, 0, 1000, 500], abs=2)


def test_a_dead_channel_of_a_file_is_passed_over():
    mixture = talkers(10).sum(axis=0)
    _, second = found(mixture[:, :1] * [0, 1, -1], recorded(mixture[:, 1:], 0.5))
    assert late_ms(second) == pytest.approx(500, abs=0.3)
