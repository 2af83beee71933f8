"""Data drawn from the models that the methods assume, so that tests know the truth."""

from types import SimpleNamespace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import fftconvolve

from unmingle.dsp.arrays import unit_columns
from unmingle.dsp.stft import Stft
from unmingle.dsp.whitening import Mixture


def gaussian(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def spectra(rng, *shape):
    return gaussian(rng, *shape).astype(np.complex64)


def columns(rng, bins, channels, sources):
    """Random unit columns, no two of them close."""
    candidates = unit_columns(gaussian(rng, 40 * bins, channels, sources))
    cosines = np.abs(candidates.conj().mT @ candidates) - np.eye(sources)
    return candidates[np.argsort(cosines.max(axis=(1, 2)))[:bins]]


def envelopes(rng, sources, frames, spread=2.0):
    """Amplitudes that hold for four frames, and differ so much that one source mostly leads."""
    levels = np.exp(spread * np.minimum(rng.normal(size=(sources, frames // 4)), 1))
    return np.repeat(levels, 4, axis=1)


def instantaneous(rng, bins, channels, sources, frames=512):
    """A mixture `x = A s`, its A and its s. Each source has one envelope in all bins."""
    mixing = columns(rng, bins, channels, sources)
    signals = gaussian(rng, bins, sources, frames) * envelopes(rng, sources, frames)
    return (mixing @ signals).astype(np.complex64), mixing, signals


def frequencies(bins):
    return np.linspace(0, 4000, bins)


def whitened(mixture):
    return Mixture.whitened(mixture, frequencies(len(mixture)), mixture.shape[1])


def excerpts(spectra, hertz=None):
    """Those of no recording, whose channels all differ."""
    hertz = frequencies(len(spectra)) if hertz is None else hertz
    _, rank, frames = spectra.shape
    timing = {"stft": Stft(16_000, 4096, 1024), "frames": np.arange(frames)}
    return SimpleNamespace(spectra=spectra, frequencies=hertz, rank=rank, **timing)


def column_error_db(estimated, true):
    """The mean squared sine between columns, in each bin's best order."""
    sines = 1 - np.abs(unit_columns(estimated).conj().mT @ true) ** 2
    return 10 * np.log10(np.mean([each[linear_sum_assignment(each)] for each in sines]))


def scene(rng, channels, sources, seconds=4.0, rate=8000):
    """(sources, samples, channels) images of bursts of noise, each from its own place."""
    samples = int(seconds * rate)
    steps = np.exp(2.5 * np.minimum(rng.normal(size=(sources, int(seconds * 5) + 1)), 0.7))
    times = np.linspace(0, steps.shape[1] - 1, samples)
    loudness = np.array([np.interp(times, np.arange(len(each)), each) for each in steps])
    return in_room(rng, rng.normal(size=(sources, samples)) * loudness, channels)


def in_room(rng, dry, channels):
    """The images of (sources, samples) sounds, each from its own place."""
    sources, samples = dry.shape
    responses = 0.02 * rng.normal(size=(sources, 80, channels)) * np.geomspace(1, 0.1, 80)[:, None]
    for source, lag in enumerate(np.linspace(-1, 1, sources)):
        responses[
            source, 16 + np.round(lag * np.linspace(0, 14, channels)).astype(int), range(channels)
        ] += 1
    images = fftconvolve(dry[..., None], responses, axes=1)[:, :samples]
    return (0.05 * images / images.std(axis=(1, 2), keepdims=True)).astype(np.float32)


def tracks(result):
    """The images, and last any background."""
    if result.background is None:
        return result.images
    return np.concatenate([result.images, result.background[None]])


def sdr(images, estimates):
    """Each image's SDR, in the best order."""
    errors = ((images[:, None] - estimates.astype(float)) ** 2).sum(axis=(2, 3))
    ratios = 10 * np.log10((images**2).sum(axis=(1, 2))[:, None] / errors)
    return ratios[linear_sum_assignment(ratios, maximize=True)]


def covariances(rng, bins, channels, sources, echo=0.05):
    """(bins, sources, channels, channels) at unit trace: a direct path, and a diffuse `echo`."""
    direct = columns(rng, bins, channels, sources).mT[..., None]
    echoes = gaussian(rng, bins, sources, channels, 2 * channels)
    echoes /= np.linalg.norm(echoes, axis=(2, 3), keepdims=True)
    return (1 - echo) * direct @ direct.conj().mT + echo * echoes @ echoes.conj().mT


def full_rank(rng, covariances, frames=512):
    """(bins, sources, channels, frames) images with these covariances, and their variances."""
    bins, sources, channels, _ = covariances.shape
    amplitudes = envelopes(rng, sources, frames)
    unit = np.linalg.cholesky(covariances) @ gaussian(rng, bins, sources, channels, frames)
    variances = np.tile(amplitudes**2, (bins, 1, 1))
    return (unit * amplitudes[:, None]).astype(np.complex64), variances


def shares(rng, bins, sources, frames=128):
    """Each source's share of each point. A source has one envelope in all bins."""
    powers = abs(gaussian(rng, bins, sources, frames) * envelopes(rng, sources, frames)) ** 2
    return (powers / powers.sum(axis=1, keepdims=True)).astype(np.float32)


def permutations(rng, bins, sources):
    return rng.permuted(np.tile(np.arange(sources), (bins, 1)), axis=1)


def delayed(frequencies, seconds):
    """The covariances of sources that reach the channels after (sources, channels) `seconds`."""
    steering = np.exp(-2j * np.pi * frequencies[:, None, None] * seconds)
    return steering[..., :, None] * steering[..., None, :].conj()
