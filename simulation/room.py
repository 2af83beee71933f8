"""A shoebox room's responses by the image-source method (Allen and Berkley, 1979)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyroomacoustics
from numpy.typing import NDArray
from pyroomacoustics.directivities import Directivity
from pyroomacoustics.experimental import measure_rt60

from simulation.arrays import RATE, Points, Responses

SOUND_SPEED: float = pyroomacoustics.constants.get("c")
LATENCY: int = pyroomacoustics.constants.get("frac_delay_length") // 2
"""The taps by which every arrival is late: half of the fractional delay filter."""

_SABINE = 0.161
"""Sabine's constant, in seconds a metre."""


@dataclass(frozen=True)
class Room:
    size: NDArray[np.float64]
    absorption: float
    """The share of the energy that a wall takes at each reflection."""

    @classmethod
    def with_rt60(cls, size: NDArray[np.float64], rt60: float) -> Self:
        """By Eyring's formula. The image-source method rings somewhat longer than this."""
        return cls(size, float(1 - np.exp(-_SABINE * mean_free_path(size) / (4 * rt60))))

    @property
    def rt60(self) -> float:
        """By Eyring's formula."""
        return float(-_SABINE * mean_free_path(self.size) / (4 * np.log(1 - self.absorption)))


@dataclass(frozen=True)
class Layout:
    room: Room
    microphones: Points
    positions: Points
    """Of the sources."""


def mean_free_path(size: NDArray[np.float64]) -> float:
    """Four times the volume over the surface."""
    return float(2 / np.sum(1 / size))


def image_source_responses(layout: Layout, rate: int = RATE, *, decay_db: float = 50) -> Responses:
    """With every reflection that the walls have weakened by less than `decay_db`."""
    reflection_db = -10 * np.log10(1 - layout.room.absorption)
    return responses_of(shoebox(layout, rate, order=int(np.ceil(decay_db / reflection_db))))


def until_rt60(responses: Responses, rt60: float, rate: int = RATE) -> Responses:
    """Without the taps that come over 20 ms after this time."""
    return responses[:, : round((rt60 + 0.02) * rate)]


def measured_rt60(responses: Responses, rate: int = RATE) -> float:
    """At the first microphone, from 30 dB of decay. It is the mean over the sources."""
    return float(np.mean([measure_rt60(each[:, 0], rate, decay_db=30) for each in responses]))


def shoebox(
    layout: Layout, rate: int, order: int, directivities: Sequence[Directivity | None] | None = None
) -> pyroomacoustics.ShoeBox:
    """The layout in pyroomacoustics, with its image sources up to so many reflections."""
    walls = pyroomacoustics.Material(layout.room.absorption)
    box = pyroomacoustics.ShoeBox(layout.room.size, fs=rate, materials=walls, max_order=order)
    box.add_microphone_array(layout.microphones.T, directivity=directivities)
    for position in layout.positions:
        box.add_source(position)
    box.image_source_model()
    return box


def responses_of(box: pyroomacoustics.ShoeBox) -> Responses:
    box.compute_rir()
    taps = max(len(response) for microphone in box.rir for response in microphone)
    even = [[np.pad(each, (0, taps - len(each))) for each in microphone] for microphone in box.rir]
    return np.array(even, np.float64).transpose(1, 2, 0)
