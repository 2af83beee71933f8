"""Seating, turns and heads that move."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from simulation.arrays import RATE
from simulation.hybrid import swaying_responses
from simulation.seating import RIGS, draw_seating
from simulation.turns import Manners, speaking, take_turns
from tests.separation.voices import voice


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("talkers", [2, 12])
def test_people_sit_apart_and_everything_is_in_the_room(rng, rig, talkers):
    layout, _ = draw_seating(rng, rig, talkers, 0.3)
    points = np.vstack([layout.positions, layout.microphones])
    assert ((points > 0) & (points < layout.room.size)).all()
    assert pdist(layout.positions).min() > 0.5


@pytest.mark.parametrize(("interrupting", "overlaps"), [(0, False), (0.8, True)])
def test_everyone_speaks_and_only_interruptions_overlap(rng, interrupting, overlaps):
    voices, shares = [voice(rng, 6) for _ in range(3)], np.array([1, 1, 1e-6])
    manners = Manners(interrupting=interrupting)
    phrases = list(take_turns(rng, voices, range(3), shares, manners, 60 * RATE))
    counts = np.zeros(80 * RATE)
    for each in phrases:
        counts[each.start : each.start + len(each.speech)] += 1
    assert {each.talker for each in phrases} == {0, 1, 2}
    assert (counts.max() > 1) == overlaps


def test_only_long_pauses_are_silence(rng):
    sounds = np.repeat([1, 0, 1, 0, 1], np.array([10, 2, 10, 5, 10]) * RATE // 10)
    flags = speaking(sounds * rng.normal(size=len(sounds)))
    np.testing.assert_array_equal(flags, np.repeat([True, False, True], [220, 50, 100]))


def test_a_small_move_changes_the_echo_only_at_high_frequencies(rng):
    layout, shading = draw_seating(rng, "phone", 1, 0.5)
    [spots] = swaying_responses(rng, layout, shading, np.array([[[0, 0, 0], [0.05, 0, 0]]]))
    here, there = np.fft.rfft(spots[:, RATE // 20 :, 0], RATE)

    def likeness(low, high):
        a, b = here[low:high], there[low:high]
        return abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)

    assert likeness(100, 500) > 0.9
    assert likeness(3000, 7000) < 0.25
