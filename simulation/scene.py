"""From dry sources and responses to what the microphones hear."""

import numpy as np
from scipy import fft, signal

from simulation.arrays import Responses, Signals
from unmingle.dsp.arrays import power


def images_of(dry: Signals, responses: Responses) -> Signals:
    """(sources, samples, channels), as long as the dry sources."""
    return np.asarray(signal.oaconvolve(dry[..., None], responses, axes=1)[:, : dry.shape[1]])


def at_random_levels(rng: np.random.Generator, sources: Signals, most_db: float) -> Signals:
    """Dry sources or images, each at unit power or under it by up to `most_db`."""
    within = tuple(range(1, sources.ndim))
    deviations = sources.std(axis=within, keepdims=True)
    levels = 10 ** (rng.uniform(0, most_db) * rng.random(deviations.shape) / -20)
    return np.asarray(sources * (levels / deviations))


def with_noise(mixture: Signals, noise: Signals, snr_db: float) -> Signals:
    """`noise` comes at unit power."""
    return np.asarray(mixture + noise * mixture.std() * 10 ** (snr_db / -20))


def equalised(images: Signals, rate: int) -> Signals:
    """Each source filtered to the sources' mean long-term spectrum, in sixths of an octave."""
    length = images.shape[1]
    spectra, hertz = fft.rfft(images, axis=1), fft.rfftfreq(length, 1 / rate)
    bands = np.floor(6 * np.log2(np.maximum(hertz, 50) / 50)).astype(int)
    levels = np.array([np.bincount(bands, power(each).sum(axis=1)) for each in spectra])
    levels = np.log(levels / levels.sum(axis=1, keepdims=True)) / 2
    middles = np.bincount(bands, hertz) / np.bincount(bands)
    gains = np.exp([np.interp(hertz, middles, levels.mean(axis=0) - each) for each in levels])
    alike = fft.irfft(spectra * np.float32(gains[..., None]), length, axis=1)
    return np.asarray(alike * (images.std(axis=(1, 2)) / alike.std(axis=(1, 2)))[:, None, None])
