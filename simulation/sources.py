"""Dry sources, and gates that say when each sounds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from simulation.arrays import RATE, Signals


def readings(
    rng: np.random.Generator, readers: Sequence[Path], sources: int, samples: int
) -> Signals:
    """(sources, samples) by different readers. Each file is one reader's speech at 16 kHz."""
    chosen = rng.choice(len(readers), sources, replace=False)
    return np.stack([_reading(rng, readers[each], samples) for each in chosen])


def read_dry(path: Path) -> Signals:
    """A mono file at 16 kHz, without an offset or rumble, which a shoebox would amplify."""
    rumble = signal.butter(4, 60, "highpass", fs=RATE, output="sos")
    sound = soundfile.read(path)[0]
    return np.asarray(signal.sosfilt(rumble, sound - sound.mean()))


def bursts(rng: np.random.Generator, sources: int, samples: int) -> Signals:
    """(sources, samples) of noise whose level changes a few times a second."""
    steps = np.linspace(0, samples, round(samples / RATE * rng.uniform(3, 8)))
    levels = np.exp(rng.uniform(1.5, 3) * np.minimum(rng.normal(size=(sources, len(steps))), 0.8))
    envelopes = [np.interp(np.arange(samples), steps, each) for each in levels]
    return np.asarray(rng.normal(size=(sources, samples)) * envelopes)


def turn_gates(rng: np.random.Generator, sources: int, samples: int) -> Signals:
    """(sources, samples) gains that let talkers speak one after another, with some overlap."""
    gates, start = np.zeros((sources, samples)), 0
    longest = min(5 * RATE, samples // sources)
    while start < samples:
        for talker in rng.permutation(sources):
            length = round(longest * rng.uniform(0.4, 1))
            gate = gates[talker, start : start + length]
            gate += signal.windows.tukey(length, 0.05 * RATE / length)[: len(gate)]
            start += round(length * rng.uniform(0.6, 1))
    return np.minimum(gates, 1)


def _reading(rng: np.random.Generator, path: Path, samples: int) -> Signals:
    """From a random point on. It repeats at new speeds, so never exactly."""
    speech = soundfile.read(path)[0]
    pieces = [speech[rng.integers(len(speech) // 2) :]]
    while sum(map(len, pieces)) < samples:
        pieces.append(signal.resample_poly(speech, 40, rng.choice([37, 38, 39, 41, 42, 43])))
    return np.concatenate(pieces)[:samples]
