from itertools import pairwise

import numpy as np
import pytest

from tests.sync.recorders import files
from unmingle.dsp.clock import Clock
from unmingle.dsp.resampling import Resampled

NOISE = np.random.default_rng(0).normal(size=(5000, 2)).astype(np.float32)


def test_clocks_compose_and_invert():
    first, second = Clock(3.5, 2e-4), Clock(-80, -3e-4)
    assert second.after(first).at(1e6) == pytest.approx(second.at(first.at(1e6)), abs=1e-6)
    assert first.inverse().at(first.at(1e6)) == pytest.approx(1e6, abs=1e-6)


@pytest.mark.parametrize("of_nyquist", [0, 0.1, 0.5, 0.9])
def test_a_tone_is_interpolated_within_65_db(of_nyquist):
    clock, times = Clock(100.3, 4e-4), np.arange(4000)
    [tone] = files(np.cos(np.pi * of_nyquist * np.arange(5000))[:, None])
    error = Resampled(tone, clock, 4000).read(0, 4000)[:, 0]
    error -= np.cos(np.pi * of_nyquist * clock.at(times))
    assert np.abs(error).max() < 10 ** (-65 / 20)


def test_any_stretch_is_the_same_as_in_the_whole():
    retimed = Resampled(*files(NOISE), Clock(-300.7, -2e-4), 6000)
    edges = [0, 0, 1, 250, 301, 4999, 5400, 6000]
    pieces = [retimed.read(*span) for span in pairwise(edges)]
    np.testing.assert_array_equal(np.concatenate(pieces), retimed.read(0, 6000))


def test_a_whole_shift_copies_samples_and_pads_with_silence():
    shifted = Resampled(*files(NOISE), Clock(-7), 5010).read(0, 5010)
    np.testing.assert_array_equal(shifted, np.pad(NOISE, [(7, 3), (0, 0)]))
