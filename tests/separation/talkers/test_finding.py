"""From a recording to its talkers, with the shipped weights."""

import numpy as np
import pytest
import soundfile
from scipy import signal
from scipy.optimize import linear_sum_assignment

from simulation.instruments import ensemble
from tests import crowd
from tests.separation import voices
from tests.separation.voices import RATE
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.schema.options import Options
from unmingle.separation.talkers import directions
from unmingle.separation.talkers.finding import find_talkers
from unmingle.separation.talkers.found import BACKGROUND, CELL_SECONDS, cell_times

TURN_SECONDS = 3


def found_in(mixture, rate=RATE):
    return find_talkers(Normalised.measure(ArrayRecording(np.float32(mixture), rate)), Options())


def in_turns(rng, channels, order, noise_db=-25):
    """Each turn ends in a pause of half a second."""
    talkers = max(order) + 1
    images = voices.conversation(rng, channels, talkers, TURN_SECONDS * 4)
    size, gate = TURN_SECONDS * RATE, np.arange(TURN_SECONDS * RATE) < (TURN_SECONDS - 0.5) * RATE
    starts = rng.integers(3 * size, size=len(order))
    turns = [images[n, at : at + size] * gate[:, None] for n, at in zip(order, starts, strict=True)]
    mixture = np.concatenate(turns)
    return mixture + rng.normal(size=mixture.shape) * mixture.std() * 10 ** (noise_db / 20)


def leaders(found, turns):
    """The talker with the greatest share in the middle of each turn."""
    owners = np.array(found.talker_of_position)
    shares = np.array([found.shares[owners == n].sum(axis=0) for n in range(owners.max() + 1)])
    middles = (np.arange(turns) * TURN_SECONDS + 1.25) / CELL_SECONDS
    return [shares[:, at - 5 : at + 5].sum(axis=1).argmax() for at in middles.astype(int)]


def assert_same_turns(found, order):
    agreement = np.zeros((max(order) + 1,) * 2)
    np.add.at(agreement, (order, leaders(found, len(order))), 1)
    assert agreement[linear_sum_assignment(-agreement)].sum() == len(order)


@pytest.mark.parametrize(("channels", "talkers"), [(2, 2), (2, 4), (4, 3), (12, 5)])
def test_talkers_who_take_turns_are_counted_and_placed_in_time(rng, channels, talkers):
    order = list(range(talkers)) * 2
    found = found_in(in_turns(rng, channels, order))
    assert (found.count.sources, found.spoken, found.start) == (talkers, True, "solos")
    assert_same_turns(found, order)


def test_someone_who_speaks_once_in_several_stretches_is_found(rng):
    order = [0, 1] * 20 + [2] + [0, 1] * 3
    found = found_in(in_turns(rng, 2, order))
    assert found.count.sources == 3
    assert_same_turns(found, order)


def test_a_fan_from_one_place_is_no_talker(rng):
    order = [0, 1] * 3
    mixture = in_turns(rng, 3, order)
    hum = signal.lfilter([1], [1, -0.9], rng.normal(size=len(mixture)))
    fan = np.stack([np.roll(hum, lag) for lag in (0, 2, 4)], axis=1)
    found = found_in(mixture + 0.3 * mixture.std() / fan.std() * fan)
    assert found.count.sources == 2
    assert set(found.talker_of_position) - {BACKGROUND} == {0, 1}
    assert_same_turns(found, order)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_the_rate_changes_nothing(rng, rate):
    order = [0, 1, 2] * 2
    found = found_in(signal.resample_poly(in_turns(rng, 2, order), rate, RATE), rate)
    assert found.count.sources == 3
    assert_same_turns(found, order)


def test_talkers_who_all_speak_at_once_are_counted():
    found = found_in(*soundfile.read(crowd.MIXTURE))
    assert (found.count.sources, found.spoken, found.start) == (3, True, "bins")


def test_instruments_are_not_speech(rng):
    players = ensemble(rng, 2, 8 * RATE, RATE)
    assert not found_in(players.T @ [[1, 0.3], [0.4, 1]]).spoken


@pytest.mark.parametrize("silent_seconds", [0, 70])
def test_half_a_second_of_noise_has_a_count(rng, silent_seconds):
    found = found_in(np.pad(rng.normal(size=(RATE // 2, 2)), [(0, silent_seconds * RATE), (0, 0)]))
    assert 0 < found.count.runner_up_confidence <= found.count.confidence < 1
    assert np.isfinite(found.shares).all()


def test_the_times_of_the_cells_are_those_of_the_survey_s_frames():
    frames = Stft(1000, directions.WINDOW_MS, directions.HOP_MS).times(np.arange(40))
    np.testing.assert_allclose(cell_times(20), frames.reshape(-1, directions.CELL).mean(axis=1))
