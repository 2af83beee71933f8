import numpy as np
import pytest

from tests.sync.recorders import RATE, files, in_room, recorded, talkers
from unmingle.base.progress import unreported
from unmingle.base.views import Channels
from unmingle.dsp.clock import Clock
from unmingle.sync.matching import BETWEEN_FILES, Timing, find_timings, liveliest


def found(*sounds):
    monos = [Channels(each, [liveliest(each, range(each.channels))]) for each in files(*sounds)]
    return find_timings(monos, BETWEEN_FILES, unreported)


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
    assert found(mixture[:, :1], mixture[:, 1:])[1] == Timing(Clock(), 0)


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
    assert found(mixture[:, :1], mixture[:, 1:])[1] == Timing(Clock(), 0)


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


def test_a_loud_steady_channel_stands_for_no_file():
    mixture = talkers(10).sum(axis=0)
    hiss = 10 * mixture.std() * np.random.default_rng(9).normal(size=len(mixture))
    _, second = found(np.c_[hiss, mixture[:, 0]], recorded(mixture[:, 1:], 0.5))
    assert late_ms(second) == pytest.approx(500, abs=0.3)


def dropping(sound, *drops):
    """Each is a time and a length, in seconds."""
    spans = [np.arange(round(size * RATE)) + round(at * RATE) for at, size in drops]
    return np.delete(sound, np.concatenate([np.zeros(0, int), *spans]), axis=0)


@pytest.mark.parametrize(
    ("first", "second", "ppm"),
    [
        ([], [(20, 0.1)], 0),
        ([(31, 0.02)], [], 0),
        ([(24, 1.5)], [(8, 0.25), (40, 0.04)], 0),
        ([], [(20, 0.1)], 100),
    ],
)
def test_dropped_samples_are_found_in_whichever_file_lacks_them(first, second, ppm):
    mixture = talkers(50).sum(axis=0)
    other = dropping(recorded(mixture[:, 1:], 0, ppm), *second)[RATE // 2 :]
    timings = found(dropping(mixture[:, :1], *first), other)
    for timing, drops, late in zip(timings, (first, second), (0, 0.5), strict=True):
        starts, stops = timing.gaps.spans.T / RATE
        assert (starts + late).tolist() == pytest.approx([at for at, _ in drops], abs=0.15)
        assert (stops - starts).tolist() == pytest.approx([size for _, size in drops], abs=1e-6)
    assert late_ms(timings[1]) == pytest.approx(500, abs=0.3)
    assert 1e6 * timings[1].clock.drift == pytest.approx(ppm, abs=1)


def test_a_recorders_other_files_lack_what_the_first_does():
    mixture = talkers(20, channels=3).sum(axis=0)
    lacking = dropping(mixture[:, :2], (9, 0.2))
    timings = found(lacking[:, :1], lacking[:, 1:], mixture[:, 2:])
    assert [[size for _, size in each.gaps.drops] for each in timings] == [[1600], [1600], []]


@pytest.mark.parametrize("delay", [200, 1500])
def test_talkers_who_are_far_apart_in_delay_are_no_steps(delay):
    rng = np.random.default_rng(3)
    turn = np.arange(60 * RATE) // (7 * RATE) % 2
    near, far = (rng.normal(size=len(turn)) * (turn == each) for each in (0, 1))
    mixture = in_room(rng, near, -60) + in_room(rng, far, delay)
    assert not any(each.gaps for each in found(mixture[:, :1], mixture[:, 1:]))


@pytest.mark.parametrize("span", [(0, 12), (22, 36)])
def test_a_file_that_was_not_recording_at_a_drop_lacks_nothing(span):
    mixture = talkers(36, channels=3).sum(axis=0)
    short = mixture[span[0] * RATE : span[1] * RATE, 1:2]
    first, second, _ = found(dropping(mixture[:, :1], (17, 0.2)), short, mixture[:, 2:])
    assert (len(first.gaps.drops), second.gaps.drops) == (1, ())
    assert late_ms(second) == pytest.approx(1000 * span[0], abs=1)


def test_gated_strangers_match_nowhere():
    rng = np.random.default_rng(4)
    gates = (rng.random((30, 4)) < 0.2).repeat(RATE // 2, axis=0)
    strangers = np.hsplit(gates * rng.normal(size=gates.shape), 4)
    assert [each.leader for each in found(*strangers)] == [0, 1, 2, 3]
