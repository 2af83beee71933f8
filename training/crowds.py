"""The distribution of the clips to train on, in which the sources mostly sound at once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import signal

from simulation.arrays import RATE, Responses, Signals
from simulation.hybrid import Shading, hybrid_responses
from simulation.layout import Ranges, draw_layout, log_uniform
from simulation.room import responses_of, shoebox
from simulation.scene import at_random_levels, images_of
from simulation.turns import speaking
from training.conversations import IMAGE_ORDER, Talk
from training.voices import coloured, draw_sources

_RANGES = Ranges(
    smallest_room=(3.5, 3, 2.3),
    largest_room=(8, 6.5, 3.3),
    array_centre=(0.38, 0.62),
    array_height=(0.9, 1.6),
    source_distance=(0.6, 1.9),
    source_height=(-0.1, 0.5),
    least_angle=18,
)


def draw_crowd(rng: np.random.Generator, readers: Sequence[Path]) -> Talk:
    channels = rng.choice([2, 3, 4, 6, 8], p=[0.68, 0.13, 0.13, 0.03, 0.03])
    sources = rng.choice([2, 3, 4, 5], p=[0.18, 0.46, 0.28, 0.08])
    samples = RATE * rng.choice([5, 10, 16], p=[0.15, 0.7, 0.15])
    dry = draw_sources(rng, readers, sources, samples)
    return heard_in_a_room(rng, dry, draw_responses(rng, channels, sources))


def heard_in_a_room(rng: np.random.Generator, dry: Signals, responses: Responses) -> Talk:
    """At random levels, with the microphones' own noise."""
    images = images_of(dry.astype(np.float32), responses.astype(np.float32))
    if rng.random() < 0.15:
        band = signal.butter(
            6, rng.uniform([30, 3000], [350, 7500]), "bandpass", fs=RATE, output="sos"
        )
        images = signal.sosfilt(band, images, axis=1)
    images = at_random_levels(rng, images, 12)
    noise = coloured(rng, rng.normal(size=images[0].T.shape), 6).T
    noise *= images.sum(axis=0).std() / noise.std() * 10 ** (rng.uniform(18, 70) / -20)
    return Talk("crowd", np.float32(images), np.float32(noise), np.array([*map(speaking, dry)]))


def draw_responses(
    rng: np.random.Generator, channels: int, sources: int, apart: float | None = None
) -> Responses:
    """For an array from 2 cm to 2 m across and an RT60 from 100 to 700 ms.

    In one scene in four, the microphones are directional, or shaded as ears are by a head. Each
    microphone has an equaliser of its own. The first two sources may be about so many metres
    `apart`. The room is then a shoebox, in which their late echoes are alike too.
    """
    rt60 = rng.triangular(0.1, 0.25, 0.7)
    aperture = rng.uniform(0.15, 1.2) if rng.random() < 0.3 else log_uniform(rng, 0.02, 2)
    layout = draw_layout(
        rng, _RANGES, channels=channels, sources=sources, aperture=aperture, rt60=rt60
    )
    if apart:
        layout.positions[1] = layout.positions[0] + rng.uniform(-apart, apart, 3)
        return responses_of(shoebox(layout, RATE, IMAGE_ORDER))
    shading = Shading(rng.uniform(0.2, 0.9) * (rng.random() < 0.25), rng.choice([1, 1000]))
    by_channel = hybrid_responses(rng, layout, shading).transpose(2, 0, 1)
    mismatch_db = rng.uniform(0, 1.5)
    return np.stack([coloured(rng, each, mismatch_db) for each in by_channel], axis=2)
