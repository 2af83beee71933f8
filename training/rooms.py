"""Room responses to train on: quick to make, and less regular than a shoebox's.

The first reflections come from the image method. The rest is a diffuse field of noise that dies
away sooner at high frequencies. Microphones may be directional, or shaded as ears are by a head.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from training.voices import RATE, coloured

Array = NDArray[np.float64]
Pickup = Callable[[Array, Array], Array]

_SOUND_SPEED = 343
_EARLY_TAPS = 2048
_DIFFUSE_WAVES = 24
_MIRRORS = np.array([each for each in product(range(-3, 4), repeat=3) if np.abs(each).sum() <= 3])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_responses(rng: np.random.Generator, channels: int, sources: int) -> Array:
    """(sources, channels, taps), for an array from 2 cm to 2 m across and RT60 100 to 700 ms."""
    size = rng.uniform([3.5, 3, 2.3], [8, 6.5, 3.3])
    rt60, across = rng.triangular(0.1, 0.25, 0.7), log_uniform(rng, 0.02, 2)
    across = rng.uniform(0.15, 1.2) if rng.random() < 0.3 else across
    centre = size * rng.uniform([0.38, 0.38, 0.35], [0.62, 0.62, 0.55])
    facing = np.exp(2j * np.pi * rng.random())
    ring = channels > 2 and rng.random() < 0.5
    spots = (
        np.exp(2j * np.pi * np.arange(channels) / channels)
        if ring
        else np.linspace(-1, 1, channels)
    )
    angles = rng.uniform(0, 360 if ring else 180, sources)
    while np.diff(np.sort(angles)).min() < 18:
        angles = rng.uniform(0, 360 if ring else 180, sources)

    def in_room(points: NDArray[np.complex128], heights: Array) -> Array:
        offsets = np.stack([(facing * points).real, (facing * points).imag, heights], axis=1)
        return np.clip(centre + offsets, 0.2, size - 0.2)

    microphones = in_room(spots * across / 2, np.zeros(channels))
    around = rng.uniform(0.6, 1.9, sources) * np.exp(1j * np.radians(angles))
    outward = (microphones - centre) / (across / 2)
    shading = rng.uniform(0.2, 0.9) * (rng.random() < 0.25)
    corner_hz = rng.choice([1, 1000])  # A directional microphone, or an ear.

    def pickup(directions: Array, frequencies: Array) -> Array:
        """(waves, channels, bins): the gain for sound from each direction."""
        away = (1 - np.clip(directions @ outward.T, -1, 1)) / 2
        return 1 - shading * away[..., None] * frequencies / (frequencies + corner_hz)

    responses = []
    for place in in_room(around, rng.uniform(-0.1, 0.5, sources)):
        late = _late(rng, size, rt60, microphones - centre, pickup)
        early = _early(rng, size, rt60, microphones, place, pickup)
        arrival = round(np.linalg.norm(place - centre) / _SOUND_SPEED * RATE)
        response = np.pad(late, [(0, 0), (arrival, 400 - arrival)])
        response[:, :_EARLY_TAPS] += early
        responses.append(response)
    mismatch = rng.uniform(0, 1.5)
    return np.stack([coloured(rng, each, mismatch) for each in np.stack(responses, axis=1)], axis=1)


def _early(
    rng: np.random.Generator,
    size: Array,
    rt60: float,
    microphones: Array,
    place: Array,
    pickup: Pickup,
) -> Array:
    """Up to three reflections, each from a wall of its own strength and a little out of true."""
    bounces = np.abs(_MIRRORS).sum(axis=1)
    images = _MIRRORS * size + np.where(_MIRRORS % 2, size - place, place)
    images += rng.normal(0, 0.08, images.shape) * (bounces > 0)[:, None]
    reflection = np.exp(-0.0805 * size.prod() / (2 * np.dot(size, np.roll(size, 1)) * rt60))
    gains = reflection**bounces * np.where(bounces, rng.uniform(0.2, 1.1, len(images)), 1)
    distances = np.maximum(np.linalg.norm(images[:, None] - microphones, axis=2), 0.15)
    directions = images - microphones.mean(axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    frequencies = fft.rfftfreq(_EARLY_TAPS, 1 / RATE)
    turns = np.exp(-2j * np.pi * frequencies * (distances[..., None] / _SOUND_SPEED + 0.002))
    spectra = (gains[:, None] / distances)[..., None] * turns * pickup(directions, frequencies)
    return fft.irfft(spectra.sum(axis=0))


def _late(
    rng: np.random.Generator, size: Array, rt60: float, offsets: Array, pickup: Pickup
) -> Array:
    """Plane waves of noise from all around, at the level that the room's volume gives."""
    taps = fft.next_fast_len(max(round(rt60 * RATE), _EARLY_TAPS), real=True)
    frequencies, seconds = fft.rfftfreq(taps, 1 / RATE), np.arange(taps) / RATE
    directions = rng.normal(size=(_DIFFUSE_WAVES, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    waves = fft.rfft(rng.normal(size=(_DIFFUSE_WAVES, 1, taps))) / np.sqrt(_DIFFUSE_WAVES)
    turns = np.exp(2j * np.pi * frequencies * (directions @ offsets.T)[..., None] / _SOUND_SPEED)
    field = (waves * turns * pickup(directions, frequencies)).sum(axis=0)
    bands = (np.interp(frequencies, [150, 1000, 6000], each) for each in np.eye(3))
    times = rt60 * rng.uniform([0.8, 1, 0.5], [1.4, 1, 1])
    tail = sum(
        fft.irfft(field * band, taps) * np.exp(-6.91 * seconds / time)
        for band, time in zip(bands, times, strict=True)
    )
    level = np.sqrt(4 * np.pi * _SOUND_SPEED / (size.prod() * RATE)) * rng.uniform(0.45, 1.1)
    return level * tail * np.clip((seconds - 0.004) / 0.02, 0, 1)
