"""Recordings that are longer than what a method learns from."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmingle
from tests.separation import drawn, voices
from tests.separation.test_conversations import talk
from tests.separation.test_engine import RATE, assert_sums_to, fitted, images_of
from unmingle.separation import excerpts
from unmingle.separation.registry import METHODS


def test_a_talker_first_heard_near_the_end_and_one_who_is_away_keep_their_tracks(rng):
    order = [0, 1] * 5 + [1] * 25 + [0, 1] * 5 + [2, 0]
    turns = [(talker, 4 * n, 4 * n + 4.5) for n, talker in enumerate(order)]
    images = talk(rng, turns, 2, voices.meeting)
    found = drawn.tracks(unmingle.separate(images.sum(axis=0), voices.RATE, method="spatial"))
    assert len(found) == 4
    assert drawn.sdr(images, found).min() > 12
    assert_sums_to(found, images.sum(axis=0))


def test_a_rare_talker_is_among_the_excerpts(rng):
    heard = np.where(rng.random(3000) < 0.5, 0, 1)
    heard[2900:2905] = 2
    chosen = excerpts.choose(np.float32(heard == np.arange(3)[:, None]), np.ones(3000), 60)
    assert len(chosen) == 60
    assert np.count_nonzero(heard[chosen] == 2) >= 5


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(samples=st.integers(RATE // 2, 5 * RATE), lanes=st.integers(1, 5))
def test_blocks_of_any_size_sum_to_the_input(method, samples, lanes):
    mixture = drawn.scene(np.random.default_rng(lanes), 2, 3, seconds=5).sum(axis=0)[:samples]
    quick = {"sweeps": 10} if method == "bayes" else {}
    separator = replace(fitted(mixture, 3, method=method, **quick), block_frames=16 * lanes)
    assert_sums_to(images_of(separator), mixture)


def test_progress_goes_in_small_steps(rng):
    mixture, fractions = drawn.scene(rng, 2, 3, seconds=200).sum(axis=0), []
    unmingle.separate(mixture, RATE, 3, progress=lambda _, fraction: fractions.append(fraction))
    steps = np.diff([0, *fractions, 1])
    assert steps.max() < 0.1
