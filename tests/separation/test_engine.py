from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from tests.separation import drawn
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.method import BlockResult, Model
from unmingle.separation.permutation.sawada import Sawada
from unmingle.separation.permutation.search import Search
from unmingle.separation.registry import METHODS, resolve, spec_of
from unmingle.separation.talkers.found import Talkers

RATE = 8000


def fitted(mixture, sources, rate=RATE, **settings):
    options = resolve(Options(sources=sources, **settings), mixture.shape[1])
    audio = Normalised.measure(ArrayRecording(mixture, rate))
    return engine.fit(audio, options, Talkers.all_at_once(sources))


def images_of(separator):
    """And last the background's, if the method has one."""
    return np.concatenate(list(separator.blocks()), axis=1)


def assert_sums_to(images, mixture):
    assert np.linalg.norm(images.sum(axis=0) - mixture) < 1e-4 * np.linalg.norm(mixture)


@pytest.fixture(scope="module")
def truth():
    return drawn.scene(np.random.default_rng(1), 2, 3, seconds=8)


@pytest.fixture(scope="module")
def baseline(truth):
    return drawn.sdr(truth, images_of(fitted(truth.sum(axis=0), 3))).mean()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (3, 4), (4, 2)])
def test_a_drawn_scene_is_separated(rng, method, channels, sources):
    images = drawn.scene(rng, channels, sources, seconds=8)
    quick = {"sweeps": 100} if method == "bayes" else {}
    found = images_of(fitted(images.sum(axis=0), sources, method=method, **quick))
    assert drawn.sdr(images, found).mean() > (3.5 if method in ("map", "mask") else 5)
    assert_sums_to(found, images.sum(axis=0))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("channels", "sources"), [(2, 1), (2, 8), (7, 8)])
def test_clicks_at_the_ends_come_back_in_place(rng, method, channels, sources):
    mixture = drawn.scene(rng, channels, 3, seconds=0.6).sum(axis=0)[:4001]
    mixture[[0, -1]] = 1
    quick = {"sweeps": 10} if method == "bayes" else {}
    assert_sums_to(images_of(fitted(mixture, sources, method=method, **quick)), mixture)


@pytest.mark.parametrize("method", METHODS)
def test_the_thread_count_changes_no_sample(truth, method, monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("UNMINGLE_THREADS", threads)
        results.append(images_of(fitted(truth.sum(axis=0)[: 2 * RATE], 3, method=method)))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("method", ["ssdc", "bayes", "map", "mask"])
@pytest.mark.parametrize(("name", "aligner"), [(None, Search()), ("sawada", Sawada())])
def test_the_papers_methods_take_either_aligner(method, name, aligner):
    settings = {"aligner": name} if name else {}
    assert spec_of(Options(sources=3, method=method, **settings)).build().aligner == aligner


def test_the_papers_aligner_separates_too(truth):
    separator = fitted(truth.sum(axis=0), 3, method="ssdc", aligner="sawada")
    assert drawn.sdr(truth, images_of(separator)).mean() > 5


def test_the_default_adds_no_error_or_click_where_its_blocks_meet(truth):
    """A seam would be a burst of error, or a click in the band that the sources leave empty."""
    low = signal.sosfilt(signal.butter(16, 1500, fs=RATE, output="sos"), truth, axis=1)
    separator = fitted(low.sum(axis=0).astype(np.float32), 3)
    found = images_of(replace(separator, block_frames=32))
    found = found[np.einsum("ntm,ktm->nk", low, found).argmax(axis=1)]
    hop, window = separator.stft.hop, separator.stft.window
    seams = np.arange(low.shape[1]) % (32 * hop) >= 33 * hop - window

    def sdr(where):
        return drawn.sdr(low[:, where], found[:, where]).mean()

    high = signal.sosfilt(signal.butter(16, 3000, "high", fs=RATE, output="sos"), found, axis=1)
    assert sdr(seams) > sdr(~seams) - 2 > 4
    assert np.abs(high[:, window:-window]).max() < 1e-3 * found.std()


def test_a_method_that_does_not_adapt_gives_the_same_in_any_blocks(truth):
    separator = fitted(truth.sum(axis=0), 3, method="ssdc")
    in_small_blocks = images_of(replace(separator, block_frames=16))
    np.testing.assert_allclose(in_small_blocks, images_of(separator), atol=1e-6)


def test_a_long_recording_is_learned_from_excerpts(rng):
    images = drawn.scene(rng, 2, 3, seconds=100)
    assert drawn.sdr(images, images_of(fitted(images.sum(axis=0), 3))).mean() > 5


@pytest.mark.parametrize("gain", [1e-6, 1e-30, 1e30])
def test_the_level_does_not_matter(truth, baseline, gain):
    found = images_of(fitted(truth.sum(axis=0) * np.float32(gain), 3))
    assert drawn.sdr(truth, found / gain).mean() == pytest.approx(baseline, abs=0.3)


def test_an_offset_is_shared_and_does_no_harm(truth, baseline):
    found = images_of(fitted(truth.sum(axis=0) + np.float32([0.3, -0.6]), 3))
    assert not found[3].any()
    assert drawn.sdr(truth, found[:3] - [0.1, -0.2]).mean() == pytest.approx(baseline, abs=0.3)


@pytest.mark.parametrize("at", [0, 4 * RATE, 8 * RATE])
def test_digital_silence_stays_silence(truth, baseline, at):
    padded = np.insert(truth, [at] * 10 * RATE, 0, axis=1)
    found = images_of(fitted(padded.sum(axis=0), 3))
    assert not found[:, at : at + 10 * RATE].any()
    assert drawn.sdr(padded, found).mean() > baseline - 0.5


@pytest.mark.parametrize("gain", [0, 1, -0.5])
def test_a_dead_or_copied_channel_comes_back_with_a_warning(truth, baseline, gain):
    images = np.concatenate([truth, gain * truth[..., :1]], axis=2)
    separator = fitted(images.sum(axis=0), 3)
    assert [each.code for each in separator.warnings] == ["redundant_channels"]
    assert drawn.sdr(images, images_of(separator)).mean() > baseline - 0.5


class InTurns(Model):
    """Gives each block whole to the next of three sources, which it knows by its state."""

    columns = None

    def fit(self, excerpts, talkers, **_):
        self.columns = np.zeros((*excerpts.spectra.shape[:2], 3), complex)
        return self

    def apply(self, block, times, state, *, progress):
        source = state or 0
        return BlockResult(block[:, None].copy(), [source], (source + 1) % 3)


def test_a_model_gets_its_state_back_and_gives_only_the_sources_that_sound(rng):
    mixture = rng.normal(size=(2 * RATE, 2)).astype(np.float32)
    audio = Normalised.measure(ArrayRecording(mixture, RATE))
    separator = engine.fit(
        audio, Options(sources=3, method="mask"), Talkers.all_at_once(3), method=InTurns()
    )
    images = images_of(replace(separator, block_frames=16))
    assert_sums_to(images, mixture)
    edges = np.arange(1, 8) * 16 * separator.stft.hop
    between_windows = images[:, edges - separator.stft.window] - audio.offsets / 3
    assert (np.abs(between_windows).sum(axis=2) > 1e-6).T.tolist() == [
        [source == block % 3 for source in range(3)] for block in range(7)
    ]
