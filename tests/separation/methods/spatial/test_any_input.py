"""No finite input gives a NaN or a linear-algebra error. Warnings are errors here too."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from tests.separation import drawn
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.kernels.lanes import padded
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.registry import resolve
from unmingle.separation.talkers.finding import find_talkers
from unmingle.separation.talkers.found import Talkers


def noise(rng, samples, channels):
    return rng.normal(size=(samples, channels))


def tones(rng, samples, channels):
    turns = np.arange(samples)[:, None, None] * rng.choice([0.5, 0.25, 1 / 64, 0.0123], 2)
    return np.cos(2 * np.pi * (turns + rng.random((channels, 2)))).sum(axis=2)


def impulses(rng, samples, channels):
    mixture = np.zeros((samples, channels))
    mixture[rng.integers(samples, size=rng.integers(1, 4))] = rng.normal(size=channels)
    return mixture


def constant(rng, samples, channels):
    return np.tile(rng.normal(size=channels), (samples, 1))


def silence(rng, samples, channels):
    return np.zeros((samples, channels))


def copies(rng, samples, channels):
    """Of one or two signals, with some channels dead."""
    return noise(rng, samples, 2)[:, rng.integers(2, size=channels)] * rng.integers(-1, 2, channels)


def band_limited(rng, samples, channels):
    bandpass = signal.butter(
        6, np.array([1, 2]) * 10 ** rng.uniform(-2.5, -0.5), "bp", output="sos"
    )
    return signal.sosfilt(bandpass, noise(rng, samples, channels), axis=0)


def fading(rng, samples, channels):
    """Panned sources, with no echo or noise, that fall by 600 dB."""
    mixture = noise(rng, samples, 3) @ rng.normal(size=(3, channels))
    return mixture * np.geomspace(1, 1e-30, samples)[:, None]


SOUNDS = [noise, tones, impulses, constant, silence, copies, band_limited, fading]


def fitted(mixture, rate, surveyed=False, **options):
    resolved = resolve(Options(method="spatial", **options), mixture.shape[1])
    audio = Normalised.measure(ArrayRecording(mixture, rate))
    talkers = find_talkers(audio, resolved) if surveyed else Talkers.all_at_once(resolved.count)
    return engine.fit(audio, resolved, talkers)


def assert_sound(separator, mixture):
    images = np.concatenate(list(separator.blocks()), axis=1).astype(float)
    assert np.isfinite(images).all()
    assert np.isfinite(separator.mixing.columns).all()
    assert np.isfinite(separator.mixing.covariances).all()
    assert abs(images.sum(axis=0) - mixture).max() <= 1e-3 * abs(mixture).max()
    assert abs(images).max() <= 10 * abs(mixture).max()


def drawn_case(sound, seed):
    """Half a second of `sound`, its rate and options. Only what would be slow is drawn again."""
    rng = np.random.default_rng([SOUNDS.index(sound), seed])
    while True:
        channels, sources = rng.choice([2, 2, 3, 4, 7, 16, 32]), rng.integers(1, 9)
        rate = rng.choice([8000, 11_025, 44_100, 192_000])
        window_ms = rng.choice([16, 50, 256, 1024])
        if rate * max(window_ms, 125) * channels * sources < 2e8 and rate * window_ms < 5e6:
            break
    mixture = sound(rng, rate // 2, channels)
    mixture *= rng.choice([1e-35, 1e-6, 1, 3e4, 1e35]) / (abs(mixture).max() or 1)
    return mixture.astype(np.float32), int(rate), {"sources": sources, "window_ms": window_ms}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sound", SOUNDS)
def test_any_sound_gives_finite_images_that_sum_to_it(sound, seed):
    mixture, rate, options = drawn_case(sound, seed)
    assert_sound(fitted(mixture, rate, surveyed=seed % 2, **options), mixture)


@pytest.mark.parametrize("sound", SOUNDS)
def test_any_sound_may_be_said_to_be_in_turns(sound):
    mixture, rate, options = drawn_case(sound, 5)
    shares = np.float32([[1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0]])
    talkers = Talkers(2, "solos", [0, 1, 1, -1], shares, shares > -1, np.ones(4, np.float32))
    options = resolve(Options(method="spatial", **options | {"sources": 2}), mixture.shape[1])
    audio = Normalised.measure(ArrayRecording(mixture, rate))
    assert_sound(engine.fit(audio, options, talkers), mixture)


def test_pure_tones_leave_nearly_singular_covariances_definite():
    """Rounding in the EM update is at its worst here."""
    for seed in range(8):
        mixture = tones(np.random.default_rng(seed), 96_000, 4).astype(np.float32)
        assert_sound(fitted(mixture, 192_000, sources=1, window_ms=16), mixture)


@pytest.mark.parametrize(
    ("channels", "sources", "rate", "window_ms"),
    [(32, 8, 8000, 16), (32, 1, 8000, 1024), (2, 8, 192_000, 16), (2, 2, 192_000, 1024)],
)
def test_the_corners_of_the_limits(rng, channels, sources, rate, window_ms):
    mixture = noise(rng, 4 * rate * window_ms // 1000, channels).astype(np.float32)
    assert_sound(fitted(mixture, rate, sources=sources, window_ms=window_ms), mixture)


@pytest.mark.parametrize("heard", [silence, tones, fading])
@pytest.mark.parametrize("channels", [2, 5])
def test_a_block_may_be_far_louder_than_the_excerpts(rng, heard, channels):
    """As when a long recording's one loud event falls between them."""
    quiet = (1e-12 * heard(rng, 8000, channels)).astype(np.float32)
    loud = noise(rng, 8000, channels).astype(np.float32)
    separator = fitted(loud, 8000, sources=3)
    excerpts = drawn.excerpts(padded(separator.stft.of(quiet)), separator.stft.frequencies)
    model = Spatial().fit(excerpts, Talkers.all_at_once(3), rng=rng)
    assert_sound(replace(separator, model=model), loud)
