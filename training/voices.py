"""Dry sources to train on: readers, varied so that few seem many, and sounds that aren't speech."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy import fft, signal

from simulation.arrays import RATE, Signals
from simulation.instruments import ensemble


def draw_sources(
    rng: np.random.Generator, readers: Sequence[Path], sources: int, samples: int
) -> Signals:
    """(sources, samples). One scene in six has other sounds, and in one in five they pause."""
    strange, pausing = rng.random() < 1 / 6, rng.random() < 1 / 5
    dry = np.empty((sources, samples))
    for source, reader in enumerate(rng.choice(len(readers), sources, replace=False)):
        if strange and rng.random() < 0.7:
            sound = other_sound(rng, samples)
        else:
            sound = _reading(rng, readers[reader], samples)
        dry[source] = coloured(rng, sound, 4) * (_pauses(rng, samples) if pausing else 1)
    return dry


def other_sound(rng: np.random.Generator, samples: int) -> Signals:
    """An instrument, a noise or an animal's calls."""
    return (_notes, _noise, _calls)[rng.integers(3)](rng, samples)


def coloured(rng: np.random.Generator, sound: Signals, decibels: float) -> Signals:
    """Through a smooth random equaliser, along the last axis."""
    length = fft.next_fast_len(sound.shape[-1], real=True)
    spectra = fft.rfft(sound, length)
    spectra *= equaliser(rng, fft.rfftfreq(length, 1 / RATE), decibels)
    return fft.irfft(spectra, length)[..., : sound.shape[-1]]


def equaliser(rng: np.random.Generator, hertz: Signals, decibels: float) -> Signals:
    """Gains that deviate by so much, apart in each octave."""
    octaves = np.log2(np.maximum(hertz, 62.5) / 62.5)
    return np.asarray(10 ** (np.interp(octaves, np.arange(8), rng.normal(0, decibels, 8)) / 20))


def _reading(rng: np.random.Generator, path: Path, samples: int) -> Signals:
    """From a random point on, up to 15% slower or faster, which moves the pitch too."""
    speech = soundfile.read(path)[0]
    speed, pieces = rng.integers(34, 47), []
    while sum(map(len, pieces)) < samples:
        piece = speech[rng.integers(len(speech) * 2 // 3) :]
        pieces.append(signal.resample_poly(piece, 40, speed + rng.integers(-1, 2)))
    return np.concatenate(pieces)[:samples]


def _notes(rng: np.random.Generator, samples: int) -> Signals:
    return ensemble(rng, 1, samples, RATE)[0] + 1e-4 * rng.normal(size=samples)


def _noise(rng: np.random.Generator, samples: int) -> Signals:
    """From a steady hum to a clatter."""
    loudness = np.exp(
        rng.uniform(0, 2.5) * np.minimum(_wander(rng, samples, rng.uniform(1, 25)), 1)
    )
    return coloured(rng, rng.normal(size=samples), 10) * loudness


def _calls(rng: np.random.Generator, samples: int) -> Signals:
    """Gliding tones with a few overtones, as birds, dogs and sirens make."""
    pace = np.exp(rng.uniform(0.5, 3))
    glide = rng.uniform(0.03, 0.4) * _wander(rng, samples, pace)
    hertz = np.exp(rng.uniform(np.log(150), np.log(3500)) + glide)
    phases = 2 * np.pi * np.cumsum(hertz) / RATE
    overtones = range(1, rng.integers(2, 9))
    tone = sum(rng.lognormal() / k * np.sin(k * phases) * (k * hertz < RATE / 2) for k in overtones)
    rough = tone + 10 ** rng.uniform(-3, -0.3) * rng.normal(size=samples)
    return rough * np.clip(_wander(rng, samples, pace), 0.003, 1)


def _pauses(rng: np.random.Generator, samples: int) -> Signals:
    wander = _wander(rng, samples, 0.5)
    return np.clip(30 * (wander - np.quantile(wander, rng.uniform(0.2, 0.65))), 0, 1)


def _wander(rng: np.random.Generator, samples: int, pace_hz: float) -> Signals:
    """Straight lines between random values of unit variance."""
    values = rng.normal(size=int(samples / RATE * pace_hz) + 2)
    return np.interp(np.linspace(0, len(values) - 1, samples), np.arange(len(values)), values)
