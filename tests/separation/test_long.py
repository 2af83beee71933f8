"""Recordings that are longer than what a method learns from."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmingle
from tests.separation import drawn
from tests.separation.test_engine import RATE, assert_sums_to, fitted, images_of
from unmingle.base.recording import ArrayRecording
from unmingle.separation.registry import METHODS
from unmingle.separation.talkers import excerpts


def in_turns(rng, images):
    """Each source sounds in about a third of the seconds."""
    gates = rng.random((len(images), images.shape[1] // RATE)) < 0.35
    return images * np.repeat(gates, RATE, axis=1)[..., None]


def test_a_talker_first_heard_near_the_end_and_one_who_is_away_keep_their_tracks(rng):
    images = in_turns(rng, drawn.scene(rng, 2, 3, seconds=601))
    images[0, 100 * RATE : 400 * RATE] = 0
    images[2, : 585 * RATE] = 0
    found = images_of(fitted(images.sum(axis=0), 3, method="spatial"))
    assert drawn.sdr(images[:2], found).min() > 6
    assert drawn.sdr(images[2:, 585 * RATE :], found[:, 585 * RATE :]).min() > 5
    assert_sums_to(found, images.sum(axis=0))


def test_a_rare_place_is_among_the_excerpts(rng):
    places = rng.normal(size=(3, 100))
    heard = np.where(rng.random(3000) < 0.5, 0, 1)
    heard[2900:2905] = 2
    signatures = (places[heard] + 0.5 * rng.normal(size=(3000, 100))).astype(np.float32)
    chosen = excerpts.choose(signatures, np.ones(3000), 60)
    assert len(chosen) == 60
    assert np.count_nonzero(heard[chosen] == 2) >= 5


def moved(rng, seconds, at):
    """Two talkers, of whom the second goes on from a place beside their first."""
    places = in_turns(rng, drawn.scene(rng, 2, 8, seconds=seconds)[[0, 5, 7]])
    places[1, at * RATE :] = places[2, : at * RATE] = 0
    return np.stack([places[0], places[1] + places[2]])


def test_both_places_of_a_talker_who_moves_are_learned(rng):
    images = moved(rng, 80, at=40)
    separator = fitted(images.sum(axis=0), 2, method="spatial")
    assert len(separator.model.talker_of_position) == 3
    assert drawn.sdr(images, images_of(separator)).min() > 7


def test_a_place_that_was_not_learned_goes_to_the_nearest_talker(rng):
    images = moved(rng, 80, at=50)
    mixture = images.sum(axis=0)
    separator = fitted(mixture[: 50 * RATE], 2, method="spatial")
    found = images_of(separator.over(ArrayRecording(mixture, RATE)))
    assert drawn.sdr(images, found).min() > 9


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
    unmingle.separate(mixture, RATE, progress=lambda _, fraction: fractions.append(fraction))
    steps = np.diff([0, *fractions, 1])
    assert steps.max() < 0.1
