"""One person, one track, wherever they sit."""

import numpy as np
import pytest

import unmingle
from tests.separation import drawn, voices
from tests.separation.voices import RATE

MAN, WOMAN = (95, 1.15), (190, 0.95)
TURN_SECONDS, TURNS = 3.5, 12


def conversation(rng, people, before, after):
    """They take turns, in the seats `before` for the first half and in those `after` from then."""
    times = np.arange(int(TURNS * TURN_SECONDS * RATE)) / RATE / TURN_SECONDS
    speaking = np.where(times % 1 < 0.88, times // 1 % len(people), -1)
    dry = np.stack([voices.voice(rng, TURNS * TURN_SECONDS, *each) for each in people])
    dry *= speaking == np.arange(len(people))[:, None]
    early = times < TURNS / 2
    return voices.heard(dry * early, before) + voices.heard(dry * ~early, after)


def worst_sdr(rng, images):
    noise = 0.08 * images.sum(axis=0).std() * rng.normal(size=images.shape[1:])
    result = unmingle.separate(images.sum(axis=0) + noise, RATE, method="spatial")
    assert len(result.images) == len(images)
    return drawn.sdr(images[:, ::4], result.images[:, ::4]).min()


@pytest.mark.parametrize(
    ("before", "after"),
    [([0, 1], [0, 2]), ([0, 2], [2, 0]), ([0, 1], [2, 3]), ([0, 0], [0, 0])],
    ids=["one moves", "they swap seats", "both move", "they share a place"],
)
def test_people_keep_their_tracks(rng, before, after):
    seats = voices.seats(rng, 2, 4)
    assert worst_sdr(rng, conversation(rng, [MAN, WOMAN], seats[before], seats[after])) > 12


def test_a_jump_in_one_channels_delay_makes_no_new_talker(rng):
    seats = voices.seats(rng, 2, 2)
    later = np.stack([seats[..., 0], np.roll(seats[..., 1], 64, axis=1)], axis=2)
    assert worst_sdr(rng, conversation(rng, [MAN, WOMAN], seats, later)) > 15


def test_like_voices_that_stay_in_their_seats_keep_their_own_tracks(rng):
    seats = voices.seats(rng, 2, 3)
    assert worst_sdr(rng, conversation(rng, [WOMAN, WOMAN, MAN], seats, seats)) > 15
