"""Seeded scenes of 1 to 8 talkers in noisy rooms, on which the counter is fitted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from benchmarks.corpus import Scene
from simulation.arrays import RATE, Responses
from simulation.hybrid import diffuse_noise, hybrid_responses
from simulation.layout import Ranges, draw_layout, log_uniform
from simulation.room import Layout
from simulation.scene import at_random_levels, images_of, with_noise
from simulation.sources import bursts, readings, turn_gates

_RANGES = Ranges((4.5, 4.5, 2.4), (9, 7, 3.2), source_distance=(0.7, 1.7))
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
    aperture = log_uniform(rng, 0.03, 2)
    rt60 = log_uniform(rng, *setting.rt60s)

    dry = readings(rng, readers, sources, samples)
    if setting is STUDIO and rng.random() < 0.5:
        dry = bursts(rng, sources, samples)
    dry = at_random_levels(rng, dry, 12)
    if seed % 4 == 1:
        dry *= turn_gates(rng, sources, samples)
    if seed % 4 == 2:
        dry[rng.integers(sources), : round(samples * rng.uniform(0.3, 0.8))] = 0
    kind = {5: "directional", 7: "close", 9: "panned"}.get(seed % 10, "array")
    aperture = {"directional": min(aperture, 0.2), "panned": 1e-3 * aperture}.get(kind, aperture)
    ranges = replace(_RANGES, least_angle=min(25, 100 / sources))
    layout = draw_layout(
        rng, ranges, channels=channels, sources=sources, aperture=aperture, rt60=rt60
    )
    if kind == "close":
        layout = _with_close_microphones(rng, layout)
    images = images_of(dry, _responses(rng, layout, kind))
    hum = signal.lfilter([1], [1, -0.9], diffuse_noise(rng, layout.microphones, samples), axis=0)
    mixture = with_noise(images.sum(axis=0), hum / hum.std(), rng.uniform(*setting.hum_db))
    mixture = with_noise(mixture, rng.normal(size=hum.shape), rng.uniform(*setting.hiss_db))
    gain = 0.9 / np.abs(mixture).max()
    name = f"{seed:03}_{channels}mics_{sources}sources_{100 * aperture:.0f}cm_{1000 * rt60:.0f}ms"
    return Scene(kind, name, (gain * mixture).astype("f4"), (gain * images).astype("f4"), RATE)


def _with_close_microphones(rng: np.random.Generator, layout: Layout) -> Layout:
    """Talkers have microphones of their own, as long as there are enough."""
    near = np.vstack([rng.permutation(layout.positions), layout.microphones])[
        : len(layout.microphones)
    ]
    inward = np.sign(layout.room.size / 2 - near)
    return replace(layout, microphones=near + inward * rng.uniform(0.05, 0.3, near.shape))


def _responses(rng: np.random.Generator, layout: Layout, kind: str) -> Responses:
    """Microphones differ in gain by about 1 dB. Some kinds also give each talker a side."""
    responses = hybrid_responses(rng, layout)
    sources, _, channels = responses.shape
    if kind in {"directional", "panned"}:
        aims = np.linspace(0, 1, channels)[:, None] - np.linspace(0, 1, sources)
        width = rng.uniform(0.7, 1.5) if kind == "panned" else rng.uniform(0.3, 1.2)
        axis = layout.microphones[-1] - layout.microphones[0]
        ranks = np.argsort(np.argsort(layout.positions @ axis))
        direct = slice(None) if kind == "panned" else slice(round(0.01 * RATE))
        responses[:, direct] *= np.cos(width * aims).T[ranks, None]
    return responses * 10 ** (rng.normal(size=channels) / 20)
