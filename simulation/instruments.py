"""Synthetic instruments that play together: in one key, on one beat, with long notes."""

import numpy as np
from numpy.typing import NDArray

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def ensemble(
    rng: np.random.Generator, players: int, samples: int, rate: int
) -> NDArray[np.float64]:
    """(players, samples), from the lowest register up."""
    beat, key = rng.uniform(0.2, 0.45), rng.integers(12)
    lowest = np.sort(rng.uniform(30, 66, players))
    return np.stack([_part(rng, note, int(key), beat, samples, rate) for note in lowest])


def _part(
    rng: np.random.Generator, lowest: float, key: int, beat: float, samples: int, rate: int
) -> NDArray[np.float64]:
    notes = (key + _SCALE + 12 * np.arange(11)[:, None]).ravel()
    notes = notes[(notes >= lowest) & (notes < lowest + 17)]
    overtones = np.arange(1, 25)
    timbre = rng.lognormal(0, 0.6, len(overtones)) / overtones ** rng.uniform(0.7, 1.8)
    plucked, voices = rng.random() < 0.6, rng.choice([1, 1, 2, 3])
    attack, decay = (0.004, rng.uniform(1.5, 5)) if plucked else (rng.uniform(0.02, 0.08), 0.2)
    vibrato = 0 if plucked else rng.uniform(0, 0.008)

    part, start = np.zeros(samples), 0
    while start < samples:
        length = min(round(beat * rate * rng.choice([1, 1, 2, 2, 4])), samples - start)
        time = np.arange(length) / rate
        envelope = np.minimum(time / attack, 1) * np.minimum(time[::-1] / 0.02, 1)
        warped = time + vibrato / 35 * np.sin(35 * time)
        sound = 0.05 * plucked * rng.normal(size=length) * np.exp(-80 * time)
        for note in rng.choice(notes, voices * (rng.random() < 0.85)):
            hertz = 440 * 2 ** ((note - 69 + rng.normal(0, 0.05)) / 12) * overtones
            k = np.flatnonzero(hertz < 0.47 * rate)
            phases = 2 * np.pi * (hertz[k, None] * warped + rng.random((len(k), 1)))
            fading = -decay * overtones[k, None] ** 0.5 * time
            sound += timbre[k] @ (np.sin(phases.astype("f4")) * np.exp(fading.astype("f4")))
        part[start : start + length] = rng.uniform(0.5, 1) * envelope * sound
        start += length
    return part + 1e-4 * rng.normal(size=samples)
