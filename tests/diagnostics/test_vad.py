import numpy as np
import pytest

from unmingle.base.spans import spans_of
from unmingle.diagnostics.vad import Vad

FRAMES = 2000


def talker(*turns, db=0, seed=0):
    """Frame powers that vary as syllables do."""
    syllables = 10 ** np.random.default_rng(seed).uniform(-1.2, 0, FRAMES)
    gate = np.zeros(FRAMES)
    for start, stop in turns:
        gate[start:stop] = 1
    return gate * syllables * 10 ** (db / 10)


def found(*powers):
    return [spans_of(each).tolist() for each in Vad()(np.array(powers))]


def test_short_pauses_are_bridged_and_blips_dropped():
    assert found(talker((0, 100), (107, 200), (210, 300), (500, 504), (1900, 2000))) == [
        [[0, 199], [210, 299], [1900, 2000]]
    ]


@pytest.mark.parametrize("level", [1e-30, 1, 1e30])
def test_leakage_and_spare_tracks_are_kept_out(level):
    first, second = talker((0, 900)), talker((1000, 1200), seed=1)
    spare = talker((0, FRAMES), db=-45, seed=2)
    assert found(
        level * (first + 0.03 * second), level * (second + 0.03 * first), level * spare
    ) == [
        [[0, 899]],
        [[1000, 1199]],
        [],
    ]


def test_an_echo_is_no_part_of_a_turn():
    powers = np.zeros(FRAMES)
    powers[100:200], powers[200:220] = 1, 10 ** (-0.4 * np.arange(1, 21))
    assert found(powers) == [[[100, 202]]]


def test_a_quiet_talker_is_kept_under_a_loud_one():
    loud = talker((0, FRAMES))
    assert found(loud, talker((600, 800), db=-18, seed=1) + 1e-3 * loud)[1] == [[600, 799]]


def test_an_echo_adds_less_than_half_of_its_reverberation_time():
    tail = 10 ** (-6 * np.arange(60) / 20)
    [[[start, stop]]] = found(np.convolve(talker((100, 300)), tail)[:FRAMES])
    assert start == 100
    assert 300 <= stop < 310


def test_room_noise_is_no_speech_but_a_steady_source_sounds():
    assert found(talker((100, 900)) + 0.01) == [[[100, 899]]]
    assert found(np.ones(FRAMES), np.zeros(FRAMES)) == [[[0, FRAMES]], []]
