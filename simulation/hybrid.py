"""Responses that are quick to make, and less regular than a shoebox's.

The first reflections come from the image-source method. The rest is a diffuse field of noise that
dies away sooner at high frequencies. Microphones may be directional, or shaded as ears are.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pyroomacoustics.directivities import DirectionVector, FigureEight
from scipy import fft

from simulation.arrays import RATE, Points, Responses, Signals
from simulation.room import LATENCY, SOUND_SPEED, Layout, Room, responses_of, shoebox

_EARLY_ORDER = 3
_IMAGE_JITTER = 0.08
_LEAST_TAPS = 2048
_PLANE_WAVES = 24


@dataclass(frozen=True)
class Shading:
    """How each microphone weakens the sound that reaches it across the array's centre."""

    depth: float = 0
    """The share of the amplitude that is lost from straight behind. At 1 it is a cardioid."""
    corner_hz: float = 1
    """Lower frequencies pass: about 1000 for an ear, and near 0 for a directional microphone."""

    def loss(self, frequencies: NDArray[np.floating]) -> NDArray[np.floating]:
        return self.depth * frequencies / (frequencies + self.corner_hz)


OMNIDIRECTIONAL = Shading()


def hybrid_responses(
    rng: np.random.Generator, layout: Layout, shading: Shading = OMNIDIRECTIONAL
) -> Responses:
    early = _early_reflections(rng, layout, shading)
    tails = [_tail(rng, layout.room, layout.microphones, shading) for _ in layout.positions]
    distances = np.linalg.norm(layout.positions - layout.microphones.mean(axis=0), axis=1)
    arrivals = LATENCY + np.round(distances / SOUND_SPEED * RATE).astype(int)
    taps = max(early.shape[1], arrivals.max() + len(tails[0]))
    responses = np.pad(early, [(0, 0), (0, taps - early.shape[1]), (0, 0)])
    for response, arrival, tail in zip(responses, arrivals, tails, strict=True):
        response[arrival : arrival + len(tail)] += tail
    return responses


def swaying_responses(
    rng: np.random.Generator, layout: Layout, shading: Shading, offsets: NDArray[np.float64]
) -> Responses:
    """(sources, spots, taps, channels), from these (sources, spots, 3) offsets to each position.

    A spot has its own direct sound. Its echo is that of the position at wavelengths far longer than
    the offset, and a new one at shorter ones, as in a diffuse field.
    """
    sources, spots, _ = offsets.shape
    if not offsets.any():
        return hybrid_responses(rng, layout, shading)[:, None].repeat(spots, axis=1)
    offsets = offsets - offsets[:, :1]
    spread = replace(layout, positions=(layout.positions[:, None] + offsets).reshape(-1, 3))
    responses = hybrid_responses(rng, spread, shading)
    taps = fft.next_fast_len(responses.shape[1], real=True)
    whole, direct = (
        fft.rfft(each, taps, axis=1).reshape(sources, spots, -1, each.shape[2])
        for each in (responses, _early_reflections(rng, spread, shading, order=0))
    )
    metres = np.linalg.norm(offsets, axis=2)[..., None, None]
    kept = np.sinc(2 * fft.rfftfreq(taps, 1 / RATE)[:, None] * metres / SOUND_SPEED)
    echo = whole - direct
    return np.asarray(
        fft.irfft(direct + kept * echo[:, :1] + np.sqrt(1 - kept**2) * echo, taps, axis=2)
    )


def diffuse_noise(
    rng: np.random.Generator, microphones: Points, samples: int, shading: Shading = OMNIDIRECTIONAL
) -> Signals:
    """(samples, channels): plane waves of white noise from all around, of unit power in all."""
    length = fft.next_fast_len(samples, real=True)
    frequencies = fft.rfftfreq(length, 1 / RATE).astype(np.float32)
    offsets, outward = microphones - microphones.mean(axis=0), _outward(microphones)
    directions = rng.normal(size=(_PLANE_WAVES, 3, 1))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    phases = np.float32(2 * np.pi * (offsets @ directions) / SOUND_SPEED) * frequencies
    gains = 1 - shading.loss(frequencies) * np.float32(1 - outward @ directions) / 2
    waves = fft.rfft(np.float32(rng.normal(size=(_PLANE_WAVES, 1, length)))) * gains
    field = (waves * np.cos(phases)).sum(axis=0) + 1j * (waves * np.sin(phases)).sum(axis=0)
    return np.asarray(fft.irfft(field, length).T[:samples] / np.sqrt(_PLANE_WAVES))


def _outward(microphones: Points) -> Points:
    """From the array's centre to each microphone. The longest has length 1."""
    offsets = microphones - microphones.mean(axis=0)
    return np.asarray(offsets / max(np.linalg.norm(offsets, axis=1).max(), 1e-9))


def _early_reflections(
    rng: np.random.Generator, layout: Layout, shading: Shading, order: int = _EARLY_ORDER
) -> Responses:
    """Each is of a strength of its own, and comes from a little beside its image source.

    A shaded microphone is a mix of an omnidirectional one and a figure of eight that faces outward.
    """
    outward = _outward(layout.microphones)
    eights = [FigureEight(DirectionVector(np.arctan2(y, x), degrees=False)) for x, y, _ in outward]
    doubled = replace(layout, microphones=np.vstack([layout.microphones] * 2))
    box = shoebox(doubled, RATE, order, [*[None] * len(eights), *eights])
    for source in box.sources:
        reflected = source.orders > 0
        source.images += reflected * rng.normal(0, _IMAGE_JITTER, source.images.shape)
        source.damping *= np.where(reflected, rng.uniform(0.2, 1.1, len(reflected)), 1)
    omni, eight = np.split(responses_of(box), 2, axis=2)
    from_behind = (omni - np.linalg.norm(outward[:, :2], axis=1) * eight) / 2
    taps = omni.shape[1]
    length = fft.next_fast_len(2 * taps, real=True)
    loss = shading.loss(fft.rfftfreq(length, 1 / RATE))[:, None]
    lost = fft.irfft(loss * fft.rfft(from_behind, length, axis=1), length, axis=1)
    return np.asarray(omni - lost[:, :taps])


def _tail(rng: np.random.Generator, room: Room, microphones: Points, shading: Shading) -> Signals:
    """(taps, channels) from the direct sound on, at the level that the room's volume gives.

    It has the room's RT60 at 1 kHz. A source that faces the array excites it less.
    """
    taps = fft.next_fast_len(max(round(room.rt60 * RATE), _LEAST_TAPS), real=True)
    frequencies, seconds = fft.rfftfreq(taps, 1 / RATE), np.arange(taps)[:, None] / RATE
    field = fft.rfft(diffuse_noise(rng, microphones, taps, shading), axis=0)
    bands = (np.interp(frequencies, [150, 1000, 6000], each)[:, None] for each in np.eye(3))
    rt60s = room.rt60 * rng.uniform([0.8, 1, 0.5], [1.4, 1, 1])
    tail = sum(
        fft.irfft(field * band, taps, axis=0) * 10 ** (-3 * (seconds + 0.002) / rt60)
        for band, rt60 in zip(bands, rt60s, strict=True)
    )
    level = np.sqrt(4 * np.pi * SOUND_SPEED / (room.size.prod() * RATE)) * rng.uniform(0.45, 1.1)
    return np.asarray(level * tail * np.clip((seconds - 0.002) / 0.02, 0, 1))
