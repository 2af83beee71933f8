"""Random layouts: a line or a ring of microphones near a room's centre, and sources around it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simulation.arrays import Points
from simulation.room import Layout, Room

_WALL_DISTANCE = 0.2


@dataclass(frozen=True)
class Ranges:
    """Each pair bounds a uniform distribution. The defaults are the development set's."""

    smallest_room: tuple[float, float, float] = (4, 3.5, 2.4)
    largest_room: tuple[float, float, float] = (8, 6, 3.2)
    array_centre: tuple[float, float] = (0.42, 0.58)
    """As a share of the room's length, and of its width."""
    array_height: tuple[float, float] = (1, 1.5)
    source_distance: tuple[float, float] = (0.6, 1.6)
    source_height: tuple[float, float] = (0, 0.4)
    """Above the array."""
    least_angle: float = 25
    """Between any two sources."""


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_layout(
    rng: np.random.Generator,
    ranges: Ranges,
    *,
    channels: int,
    sources: int,
    aperture: float,
    rt60: float,
) -> Layout:
    """The array is `aperture` across. A line has every source on one side: it can't tell them."""
    size = rng.uniform(ranges.smallest_room, ranges.largest_room)
    on_floor = size[:2] * rng.uniform(*ranges.array_centre, 2)
    centre = np.array([*on_floor, rng.uniform(*ranges.array_height)])
    ring = channels > 2 and rng.random() < 0.5
    facing = np.exp(2j * np.pi * rng.random())
    angles = _draw_angles(rng, sources, 360 if ring else 180, ranges.least_angle)
    around = rng.uniform(*ranges.source_distance, sources) * np.exp(1j * np.radians(angles))

    def in_room(plan: NDArray[np.inexact], heights: NDArray[np.float64]) -> Points:
        offsets = np.stack([(facing * plan).real, (facing * plan).imag, heights], axis=1)
        return np.asarray(np.clip(centre + offsets, _WALL_DISTANCE, size - _WALL_DISTANCE))

    circle = np.exp(2j * np.pi * np.arange(channels) / channels)
    array = (circle if ring else np.linspace(-1, 1, channels)) * aperture / 2
    return Layout(
        Room.with_rt60(size, rt60),
        in_room(array, np.zeros(channels)),
        in_room(around, rng.uniform(*ranges.source_height, sources)),
    )


def _draw_angles(
    rng: np.random.Generator, count: int, span: float, least: float
) -> NDArray[np.float64]:
    if count * least > span:
        raise ValueError(f"{count} sources don't fit in {span} degrees at {least} degrees each.")
    while True:
        angles = np.sort(rng.uniform(0, span, count))
        if np.diff(angles, append=angles[0] + 360).min() >= least:
            return angles
