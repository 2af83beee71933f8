"""From dry sources and responses to what the microphones hear."""

import numpy as np
from scipy import signal

from simulation.arrays import Responses, Signals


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
