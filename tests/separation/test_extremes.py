"""Every option at its bounds. A crash would take the tests' process with it."""

import subprocess
import sys

import numpy as np
import pytest

import unmingle
from tests.separation import drawn
from unmingle.separation.registry import METHODS

STFTS = [(16, 1), (16, 8), (1024, 64), (1024, 512)]
LEAST = {"c": 0.1, "beta": 0.1, "burn_in": 0, "step": 0.001, "decay": 0.001, "frame_step": 1}
MOST = {"c": 1, "beta": 100, "burn_in": 0.9, "step": 1, "decay": 1, "frame_step": 16}
SHAPES = [(2, 1), (2, 8), (4, 8), (9, 8)]


def assert_separates(channels, sources, method, rate=8000, **settings):
    mixture = drawn.scene(np.random.default_rng(0), channels, 3, 0.5, rate).sum(axis=0)
    known = {"sweeps": 10, "aligner": "search"} | settings
    known = {name: value for name, value in known.items() if name in METHODS[method].model_fields}
    result = unmingle.separate(mixture, rate, sources, method, 2**32 - 1, **known)
    np.testing.assert_allclose(drawn.tracks(result).sum(axis=0), mixture, atol=1e-3)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "refined"])
@pytest.mark.parametrize("turn", range(4))
def test_the_shortest_and_longest_windows_and_hops(method, turn):
    window, hop = STFTS[turn]
    channels, sources = SHAPES[(turn + list(METHODS).index(method)) % 4]
    settings = {"aligner": ("search", "sawada")[turn // 2]} | (LEAST, MOST)[turn % 2]
    assert_separates(channels, sources, method, window_ms=window, hop_ms=hop, **settings)


@pytest.mark.parametrize(("rate", "window"), [(8000, 128), (8002, 131), (192_000, 320)])
def test_the_networks_take_any_window_that_is_accepted(rate, window):
    assert_separates(2, 3, "refined", rate, window_ms=window)


def test_the_most_sweeps():
    assert_separates(2, 2, "bayes", window_ms=16, hop_ms=8, sweeps=20_000)


def test_the_largest_problems_fit_on_a_small_stack():
    """The sampler's rows for these frames take 2 MiB, and the subsets' solutions 1.6 MiB."""
    program = """
import threading
import numpy as np
import unmingle
from unmingle import stages
from unmingle.dsp.arrays import unit_columns

threading.stack_size(2**19)
rng = np.random.default_rng(0)
noise = rng.laplace(size=(4 * 8000, 8))
unmingle.separate(noise[:, :5], 8000, 8, "bayes", window_ms=16, hop_ms=1, sweeps=10)
unmingle.separate(noise[:4000], 8000, 8, "spatial")
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.talkers.found import Talkers
audio = Normalised.measure(ArrayRecording(np.float32(noise[:4000]), 8000))
shares = np.ones((32, 4), np.float32)
talkers = Talkers(16, "solos", [*range(16)] * 2, shares, shares > -1, shares[0])
list(engine.fit(audio, Options(sources=16, method="spatial"), talkers).blocks())
columns = unit_columns(rng.normal(size=(1, 7, 13)) + 0j)
for estimator in stages.PosteriorMean(), stages.LeastL1():
    estimator(np.ones((1, 7, 16), np.complex64), columns)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
