"""Seeded scenes of 1 to 8 talkers in noisy rooms, on which the counter is fitted.

The rooms are quicker to make than the development set's: a few reflections, then a diffuse tail.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyroomacoustics
from scipy import signal

from benchmarks.corpus import Scene
from benchmarks.development import RATE, Signals, log_uniform, reading, turns

_SOUND_SPEED = 343
_TALKER_ODDS = np.array([10, 20, 26, 20, 12, 6, 3, 3]) / 100


class Setting(NamedTuple):
    """The ranges of a kind of room. Noises are in dB below the talkers."""

    stream: int
    rt60s: tuple[float, float]
    hum_db: tuple[float, float]
    hiss_db: tuple[float, float]
    most_talkers: int = 8


ROOM = Setting(1, (0.12, 0.8), (15, 70), (35, 70))
STUDIO = Setting(2, (0.03, 0.2), (45, 100), (65, 100))
"""Half the time, its sources are bursts of noise."""
NOISY = Setting(3, (0.2, 0.9), (3, 20), (20, 50))
SOLO = Setting(4, (0.05, 0.8), (8, 70), (30, 80), most_talkers=1)


def draw_crowd(seed: int, readers: Sequence[Path], setting: Setting) -> Scene:
    """One scene in four is of talkers who take turns. In one in four, a talker comes late."""
    rng = np.random.default_rng([setting.stream, seed])
    sources = min(rng.choice(8, p=_TALKER_ODDS) + 1, setting.most_talkers)
    channels = rng.choice([2, 3, 4, 6], p=[0.6, 0.15, 0.2, 0.05] if sources < 6 else None)
    samples = round(RATE * log_uniform(rng, 3 + sources / 2, 20))
    spacing = log_uniform(rng, 0.03, 2)
    rt60 = log_uniform(rng, *setting.rt60s)

    chosen = rng.choice(len(readers), sources, replace=False)
    dry = np.stack([reading(rng, readers[each], samples) for each in chosen])
    if setting is STUDIO and rng.random() < 0.5:
        dry = _bursts(rng, sources, samples)
    dry *= 10 ** (rng.uniform(0, 12) * rng.random((sources, 1)) / -20) / dry.std(1, keepdims=True)
    if seed % 4 == 1:
        dry *= turns(rng, sources, samples)
    if seed % 4 == 2:
        dry[0, : round(samples * rng.uniform(0.3, 0.8))] = 0
    microphones, places = _layout(rng, channels, sources, spacing)
    kind = {5: "directional", 7: "close", 9: "panned"}.get(seed % 10, "array")
    if kind == "close":  # Talkers have microphones of their own, as long as there are enough.
        microphones = np.vstack([places, microphones])[:channels]
        microphones = microphones + rng.uniform(0.05, 0.3, microphones.shape) * [1, -1, -1]
    if kind in {"directional", "panned"}:
        microphones *= 1e-3 if kind == "panned" else min(1, 0.2 / spacing)
    responses = _responses(rng, microphones, places, rt60)
    if kind in {"directional", "panned"}:
        aims = np.linspace(0, 1, channels)[:, None] - np.linspace(0, 1, sources)
        width = rng.uniform(0.7, 1.5) if kind == "panned" else rng.uniform(0.3, 1.2)
        ranks = np.argsort(np.argsort(places @ (microphones[-1] - microphones[0])))
        direct = slice(None) if kind == "panned" else slice(round(0.01 * RATE))
        responses[:, direct] *= np.cos(width * aims).T[ranks, None]
    images = signal.fftconvolve(dry[..., None].astype("f4"), responses, axes=1)[:, :samples]
    mixture = images.sum(axis=0)
    hum = signal.lfilter([1], [1, -0.9], _diffuse(rng, microphones, samples), axis=0)
    for noise, bounds in (hum, setting.hum_db), (rng.normal(size=hum.shape), setting.hiss_db):
        below_db = rng.uniform(*bounds)
        mixture += noise * mixture.std() / noise.std() * 10 ** (below_db / -20)
    gain = 0.9 / np.abs(mixture).max()
    name = f"{seed:03}_{channels}mics_{sources}sources_{100 * spacing:.0f}cm_{1000 * rt60:.0f}ms"
    return Scene(kind, name, gain * mixture, gain * images, RATE)


def _bursts(rng: np.random.Generator, sources: int, samples: int) -> Signals:
    """Noise whose level changes a few times a second."""
    steps = np.linspace(0, samples, round(samples / RATE * rng.uniform(3, 8)))
    levels = np.exp(rng.uniform(1.5, 3) * np.minimum(rng.normal(size=(sources, len(steps))), 0.8))
    envelopes = [np.interp(np.arange(samples), steps, each) for each in levels]
    return np.asarray(rng.normal(size=(sources, samples)) * envelopes)


def _layout(
    rng: np.random.Generator, channels: int, sources: int, spacing: float
) -> tuple[Signals, Signals]:
    """Microphones and talkers, in metres from the array's centre."""
    ring = channels > 2 and rng.random() < 0.5
    steps = np.arange(channels)
    array = np.exp(2j * np.pi * steps / channels) if ring else 2 * steps / steps[-1] - 1
    slots = np.arange(sources) + 0.5 + rng.uniform(-0.3, 0.3, sources)
    angles = slots / sources * (2 if ring else 1) * np.pi * rng.uniform(0.6 + sources / 20, 1)
    around = rng.uniform(0.7, 1.7, sources) * np.exp(1j * rng.permutation(angles))
    facing = np.exp(2j * np.pi * rng.random())
    array, around = facing * array * spacing / 2, facing * around
    return (
        np.stack([array.real, array.imag, np.zeros(channels)], axis=1),
        np.stack([around.real, around.imag, rng.uniform(0, 0.4, sources)], axis=1),
    )


def _responses(
    rng: np.random.Generator, microphones: Signals, places: Signals, rt60: float
) -> Signals:
    """(sources, taps, channels). A talker who faces the array excites the tail less."""
    size = rng.uniform([4.5, 4.5, 2.4], [9, 7, 3.2])
    centre = np.array([*size[:2] * rng.uniform(0.42, 0.58, 2), rng.uniform(1, 1.5)])
    surface = 2 * np.dot(size, np.roll(size, 1))
    kept = np.exp(-0.161 * size.prod() / (surface * rt60))
    facing = log_uniform(rng, 0.25, 1)
    walls = pyroomacoustics.Material(1 - kept * facing**0.5)
    room = pyroomacoustics.ShoeBox(size, fs=RATE, materials=walls, max_order=2)
    room.add_microphone_array((centre + microphones).T)
    for place in places:
        room.add_source(centre + place)
    room.compute_rir()

    times = np.arange(round((rt60 + 0.02) * RATE)) / RATE
    decay = 10 ** (-3 * times / rt60) * np.clip((times - 0.008) / 0.012, 0, 1)
    decay *= np.sqrt(facing * 16 * np.pi * kept**3 / (surface * (1 - kept)) / np.sum(decay**2))
    responses = np.stack([_diffuse(rng, microphones, len(times)) * decay[:, None] for _ in places])
    for channel, heard in enumerate(room.rir):
        for source, taps in enumerate(heard):
            responses[source, : len(taps), channel] += taps[: len(times)]
    return (responses * 10 ** (rng.normal(size=len(microphones)) / 20)).astype("f4")


def _diffuse(rng: np.random.Generator, microphones: Signals, samples: int) -> Signals:
    """(samples, channels) of white noise at unit power that comes from all sides alike."""
    length = 1 << samples.bit_length()
    distances = np.linalg.norm(microphones[:, None] - microphones, axis=2)
    coherence = np.sinc(np.linspace(0, RATE, 512)[:, None, None] * distances / _SOUND_SPEED)
    roots = np.linalg.cholesky(coherence + 1e-6 * np.eye(len(microphones)))
    white = rng.normal(size=(512, len(microphones), length // 512))
    spectra = (roots @ white).mT.reshape(512, -1, 2, len(microphones))
    bins = (spectra[:, :, 0] + 1j * spectra[:, :, 1]).reshape(-1, len(microphones))
    noise = np.fft.irfft(bins, length, axis=0)[:samples]
    return np.asarray(noise / noise.std())
