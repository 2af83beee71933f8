"""People around a table, and the microphones with which they record themselves."""

from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from simulation.arrays import Points
from simulation.hybrid import OMNIDIRECTIONAL, Shading
from simulation.layout import log_uniform
from simulation.room import Layout, Room

Rig: TypeAlias = Literal["phone", "spaced", "coincident", "head", "line", "ring", "table", "close"]
RIGS: tuple[Rig, ...] = get_args(Rig)

_ELBOW_ROOM = 0.6
"""The metres between two neighbours, at least."""


def draw_seating(
    rng: np.random.Generator, rig: Rig, talkers: int, rt60: float
) -> tuple[Layout, Shading]:
    """A room in which the talkers sit on a rough circle, or on a part of one."""
    arc = rng.choice([0.5, 0.75, 1]) if talkers < 6 else 1
    radius = max(rng.uniform(0.6, 1.5), 1.25 * _ELBOW_ROOM * talkers / (2 * np.pi * arc))
    least = _ELBOW_ROOM / (2 * np.pi * radius)
    turns = np.cumsum(least + (arc - least * talkers) * rng.dirichlet(np.full(talkers, 2)))
    seats = radius * rng.uniform(0.9, 1.15, talkers) * np.exp(2j * np.pi * (turns + rng.random()))
    heads = _points(rng.permutation(seats), rng.uniform(1.1, 1.35, talkers))
    size = np.array([*(2.3 * radius + rng.uniform(1.2, 4.5, 2)), rng.uniform(2.4, 3.4)])
    centre = np.array([*(size[:2] / 2 + rng.uniform(-0.35, 0.35, 2)), 0])
    microphones, shading = _microphones(rng, rig, heads, radius)
    return Layout(Room.with_rt60(size, rt60), centre + microphones, centre + heads), shading


def anywhere(rng: np.random.Generator, layout: Layout, count: int) -> Points:
    """Places for sources of noise, none of them beside a microphone."""
    places = rng.uniform(0.2, layout.room.size - 0.2, (50 * count, 3))
    nearest = np.linalg.norm(places[:, None] - layout.microphones, axis=2).min(axis=1)
    return np.asarray(places[nearest > 0.7][:count])


def _microphones(
    rng: np.random.Generator, rig: Rig, heads: Points, radius: float
) -> tuple[Points, Shading]:
    facing = np.exp(2j * np.pi * rng.random())
    middle, height = 0.2 * radius * complex(*rng.uniform(-1, 1, 2)), rng.uniform(0.75, 1.2)

    def line(count: int, length: float) -> Points:
        return _points(middle + facing * length * np.linspace(-0.5, 0.5, count), height)

    match rig:
        case "phone":
            return line(2, log_uniform(rng, 0.04, 0.2)), OMNIDIRECTIONAL
        case "spaced":
            return line(2, rng.uniform(0.25, 0.9) * min(radius, 1.2)), OMNIDIRECTIONAL
        case "coincident":
            return line(2, log_uniform(rng, 0.01, 0.17)), Shading(rng.uniform(0.6, 1))
        case "head":
            return line(2, rng.uniform(0.2, 0.26)), Shading(rng.uniform(0.7, 0.95), 1000)
        case "line":
            count = rng.choice([3, 4, 4, 6, 8])
            return line(count, (count - 1) * rng.uniform(0.03, 0.1)), OMNIDIRECTIONAL
        case "ring":
            count, across = rng.choice([3, 4, 4, 6, 8]), log_uniform(rng, 0.04, 0.2)
            circle = facing * across / 2 * np.exp(2j * np.pi * np.arange(count) / count)
            return _points(middle + circle, height), Shading(rng.choice([0, 0, 0.5]), 2000)
        case "table":
            count = rng.integers(3, 6)
            spots = rng.uniform(0.2, 0.6, count) * np.exp(2j * np.pi * rng.random(count))
            return _points(radius * spots, 0.8), OMNIDIRECTIONAL
        case "close":
            owners = np.resize(heads, (np.clip(len(heads) - (rng.random() < 0.2), 2, 8), 3))
            inward = -owners * [1, 1, 0] / radius + rng.normal(0, 0.3, owners.shape)
            inward /= np.linalg.norm(inward, axis=1, keepdims=True)
            return owners + inward * rng.uniform(0.12, 0.35, (len(owners), 1)), OMNIDIRECTIONAL


def _points(plan: NDArray[np.complex128], heights: NDArray[np.float64] | float) -> Points:
    return np.stack([plan.real, plan.imag, np.broadcast_to(heights, plan.shape)], axis=1)
