from types import SimpleNamespace

import numpy as np
import pytest

from unmingle.audio.files import Header
from unmingle.output.microphones import Nearness, own_microphones

CLOSE = [[0, -15, -14], [-16, 0, -15], [-13, -17, 0]]
DELAYS = [[0, 3, 3], [0, -3, 0], [0, 0, -3]]


def nearness(levels_db, delays, gains_db=0):
    """A last row of levels without delays is the background's."""
    rms = 10 ** ((np.array(levels_db, float) + gains_db) / 20)
    return Nearness.of([SimpleNamespace(delays_ms=each) for each in delays], rms)


def files(*channels):
    return own_microphones([Header(f"{n}.wav", 8000, each, 1) for n, each in enumerate(channels)])


def test_no_gains_change_the_nearest_or_the_own(rng):
    for gains in rng.uniform(-40, 40, (20, 3)):
        found = nearness(CLOSE, DELAYS, gains)
        assert [found.nearest(each) for each in range(3)] == [0, 1, 2]
        assert found.owned(files(3)) == [[0], [1], [2]]


def test_a_recorders_latency_changes_nothing():
    found = nearness(CLOSE, np.add(DELAYS, [0, 0, 12]))
    assert found.owned(files(3)) == [[0], [1], [2]]


def test_of_equally_loud_microphones_the_earliest_is_nearest():
    found = nearness([[0, 0.2, -0.1], [0, 0, 0]], [[0, 0.1, -0.1], [0, -0.1, 0.1]])
    assert [found.nearest(0), found.nearest(1)] == [2, 1]


def test_a_channel_that_was_left_out_is_nobodys_nearest():
    found = nearness([[20, 0, -9], [20, -9, 0], [-np.inf] * 3], [[None, 0, 0]] * 2 + [[None] * 3])
    assert [found.nearest(each) for each in range(3)] == [1, 2, 0]
    assert found.owned(files(3)) == [[], [0], [1]]


def test_the_background_shows_a_lone_talkers_microphone_when_delays_do_not():
    found = nearness([[-15, 0], [-40, -40]], [[0, 0.02]], gains_db=[25, 0])
    assert found.owned(files(2)) == [[], [0]]


def test_a_talker_who_was_split_in_two_fills_no_idle_microphone():
    assert nearness([*CLOSE[:2], [0, -12, -12]], [*DELAYS[:2], [0, 2.7, 2.8]]).owned(files(3)) == [
        [0, 2],
        [1],
        [],
    ]
    assert nearness([[0, -15], [0, -15]], [[0, 3], [0, 2.8]]).owned(files(2)) == [[0, 1], []]


def test_on_a_small_array_the_match_is_one_to_one():
    found = nearness([[0, 0], [0, 0.3]], [[0, 0.1], [0, 0.2]])
    assert sorted(found.owned(files(2))) == [[0], [1]]


def test_a_stereo_file_is_one_microphone():
    assert nearness(CLOSE, DELAYS).owned(files(2, 1)) == [[0, 1], [2]]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["in/Al\nice.wav", "C:\\x\\Bob B.flac"], ["Alice", "Bob B"]),
        (["host/audio.wav", "guest/audio.wav", "c.wav"], [None, None, "c"]),
    ],
)
def test_files_name_their_talkers_if_they_tell_them_apart(names, expected):
    microphones = own_microphones([Header(name, 8000, 1, 1) for name in names])
    assert [each.name for each in microphones] == expected
