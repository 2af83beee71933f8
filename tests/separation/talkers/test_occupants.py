"""Parting a position by its voices, on embeddings that are drawn about known directions."""

import numpy as np
import pytest

from unmingle.separation.talkers.occupants import Occupants

CELLS = 600


def occupants(rng, speakers, likeness=0.0, parting=True):
    """`speakers` has each cell's at one position, or -1 in a pause."""
    directions = np.sqrt(likeness) * np.eye(64)[-1] + np.sqrt(1 - likeness) * np.eye(64)
    voices = np.float32(directions[speakers] + 0.3 * rng.normal(size=(len(speakers), 64)))
    return Occupants.of(np.float32(speakers >= 0)[None], voices, parting=parting)


def in_turns(people, cells=30):
    return np.where(np.arange(CELLS) % cells < cells - 3, np.arange(CELLS) // cells % people, -1)


@pytest.mark.parametrize("speakers", [in_turns(2), in_turns(3), in_turns(2, CELLS // 2)])
def test_each_voice_holds_the_position_in_its_own_turns(rng, speakers):
    tenure = occupants(rng, speakers).tenure
    assert (tenure.sum(axis=0) == 1).all()
    held = np.array([np.bincount(speakers[each & (speakers >= 0)], minlength=3) for each in tenure])
    assert sorted(held.argmax(axis=1)) == list(range(speakers.max() + 1))
    assert (held.max(axis=1) > 0.95 * held.sum(axis=1)).all()


@pytest.mark.parametrize(
    ("people", "options"), [(1, {}), (2, {"likeness": 0.85}), (2, {"parting": False})]
)
def test_one_voice_or_two_that_are_alike_stay_one_occupant(rng, people, options):
    assert occupants(rng, in_turns(people), **options).tenure.tolist() == [[True] * CELLS]


def test_one_who_is_left_out_leaves_the_position_to_the_others(rng):
    assert occupants(rng, in_turns(2))[[1]].tenure.all()


def test_a_change_of_voice_is_put_in_a_pause_rather_than_within_a_turn(rng):
    speakers = in_turns(2, CELLS // 2)
    speakers[CELLS // 2 : CELLS // 2 + 3] = 0
    assert np.diff(occupants(rng, speakers).tenure[:, CELLS // 2 :]).sum(axis=1).tolist() == [0, 0]
