"""The distribution of conversations on which settings are chosen and the talker models train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import signal

from simulation.arrays import RATE, Responses, Signals
from simulation.hybrid import Shading, hybrid_responses, swaying_responses
from simulation.layout import log_uniform
from simulation.room import Layout, responses_of, shoebox
from simulation.scene import images_of
from simulation.seating import RIGS, Rig, anywhere, draw_seating
from simulation.sources import bursts, read_dry
from simulation.turns import FRAME, Manners, Phrase, speaking, take_turns
from training.voices import coloured, other_sound
from unmingle.base.spans import Flags

HELD_OUT_SEED = 10_000
"""Training takes the seeds below this."""

_TALKER_ODDS = np.array([5, 20, 21, 17, 12, 8, 5, 5, 2, 2, 1, 2]) / 100
_CROWD_ODDS = np.array([0, 35, 40, 19, 6]) / 100
_RIG_ODDS = np.array([16, 14, 7, 8, 13, 18, 8, 16]) / 100
_LEAST_SECONDS = 1.2
_SPOTS = 3
_IMAGE_ORDER = 14


@dataclass(frozen=True)
class Material:
    """Dry 16 kHz mono files: one for each reader, and recordings of noise."""

    readers: Sequence[Path]
    noises: Sequence[Path]

    @classmethod
    def of(cls, speech: Path, noise: Path, *, held_out: bool) -> Self:
        """Every fifth file of each folder, or else all the others."""
        readers, noises = sorted(speech.glob("*.flac")), sorted(noise.glob("*.wav"))
        return cls(share_of(readers, held_out), share_of(noises, held_out))


@dataclass(frozen=True)
class Talk:
    name: str
    images: Signals
    background: Signals
    active: Flags
    """(talkers, frames of 10 ms)"""
    spoken: bool
    """If not, the sources are other sounds."""

    @property
    def mixture(self) -> Signals:
        return np.asarray(self.images.sum(axis=0) + self.background)


def share_of(paths: Sequence[Path], held_out: bool) -> list[Path]:
    return [path for number, path in enumerate(paths) if (number % 5 == 0) == held_out]


def is_crowded(seed: int) -> bool:
    """Whether all talk at once. In the other conversations they take turns, on one floor or two."""
    return seed % 5 == 4


def draw_talk(seed: int, material: Material) -> Talk:
    rng = np.random.default_rng([13, seed])
    crowded = is_crowded(seed)
    talkers = 1 + rng.choice(5 if crowded else 12, p=_CROWD_ODDS if crowded else _TALKER_ODDS)
    rig: Rig = RIGS[rng.choice(len(RIGS), p=_RIG_ODDS)]
    if crowded:
        seconds, floors = log_uniform(rng, 6, 25), talkers
        manners = Manners(8, rng.uniform(0.02, 0.3))
    else:
        seconds = rng.uniform(10, 40) + 7 * talkers
        floors = 2 if talkers > 3 and rng.random() < 0.1 else 1
        interrupting = max(rng.uniform(-0.15, 0.9), 0)
        manners = Manners(rng.uniform(2, 4.5), log_uniform(rng, 0.2, 1.2), interrupting)
    samples = FRAME * round(100 * seconds)

    readers = rng.choice(len(material.readers), talkers, replace=False)
    voices = [coloured(rng, read_dry(material.readers[each]), 2) for each in readers]
    spoken = not crowded or rng.random() < 0.88
    if not spoken:
        sounds = bursts(rng, talkers, 15 * RATE)
        voices = [each if rng.random() < 0.6 else other_sound(rng, len(each)) for each in sounds]
    shares = rng.dirichlet(np.full(talkers, log_uniform(rng, 0.7, 8)))
    groups = np.array_split(np.arange(talkers), floors)
    phrases = [p for g in groups for p in take_turns(rng, voices, g, shares, manners, samples)]

    dry = rng.random() < (0.08 if spoken else 0.5)
    rt60 = log_uniform(rng, 0.02, 0.12) if dry else rng.triangular(0.12, 0.3, 0.8)
    layout, shading = draw_seating(rng, rig, talkers, rt60)
    sway = max(rng.uniform(-0.16 if crowded else -0.08, 0.08), 0)
    images, active = _heard(rng, phrases, _responses(rng, layout, shading, sway), samples)
    spoke = active.sum(axis=1) * FRAME > _LEAST_SECONDS * RATE  # A last turn may be cut off.
    images, active, talkers = images[spoke], active[spoke], spoke.sum()
    levels_db = rng.uniform(0, 6) * rng.uniform(-1, 1, talkers)
    levels_db[0] -= rng.uniform(6, 16) * (not crowded and rng.random() < 0.15) * (talkers > 1)
    for image, flags, level_db in zip(images, active, levels_db, strict=True):
        image *= 10 ** (level_db / 20) / image[np.repeat(flags, FRAME)].std()

    snr_db = rng.uniform(4, 35) if rng.random() < (0.5 if crowded else 0.85) * spoken else 60
    noise, background = _background(rng, material.noises, layout, shading, samples)
    gains = 10 ** (rng.normal(0, 4 if rig in ("close", "table") else 0.7, images.shape[2]) / 20)
    images, background = images * gains, background * gains * 10 ** (snr_db / -20)
    gain = 0.9 / np.abs(images.sum(axis=0) + background).max()
    name = (
        f"{seed:05}_{rig}{images.shape[2]}_{talkers}talkers_{floors}floors_{1000 * rt60:.0f}ms"
        f"_sway{100 * sway:.0f}cm_{noise}{snr_db:.0f}dB"
    )
    return Talk(name, np.float32(gain * images), np.float32(gain * background), active, spoken)


def _responses(
    rng: np.random.Generator, layout: Layout, shading: Shading, sway: float
) -> Responses:
    """(talkers, spots, taps, channels). A third of the unshaded ones are of a bare shoebox."""
    spots = _SPOTS if sway else 1
    offsets = rng.uniform(-sway, sway, (len(layout.positions), spots, 3))
    if shading.depth or rng.random() < 2 / 3:
        return swaying_responses(rng, layout, shading, offsets)
    positions = (layout.positions[:, None] + offsets).reshape(-1, 3)
    responses = responses_of(shoebox(replace(layout, positions=positions), RATE, _IMAGE_ORDER))
    return responses.reshape(-1, spots, *responses.shape[1:])


def _heard(
    rng: np.random.Generator, phrases: Sequence[Phrase], responses: Responses, samples: int
) -> tuple[Signals, Flags]:
    """The images, and when each talker speaks. A head drifts to another spot every few seconds."""
    talkers, spots, _, channels = responses.shape
    images = np.zeros((talkers, samples, channels), np.float32)
    active = np.zeros((talkers, samples // FRAME), bool)
    knots = np.arange(0, samples + 20 * RATE, round(rng.uniform(1.5, 6) * RATE))
    visited = rng.integers(spots, size=(talkers, len(knots)))
    for each in phrases:
        times = each.start + np.arange(len(each.speech))
        for spot, response in enumerate(responses[each.talker].astype(np.float32)):
            there = np.interp(times, knots, visited[each.talker] == spot).astype(np.float32)
            if there.any():
                sound = signal.fftconvolve((each.speech * there)[:, None], response, axes=0)
                target = images[each.talker, each.start : each.start + len(sound)]
                target += sound[: len(target)]
        flags = speaking(each.speech)
        target = active[each.talker, each.start // FRAME :][: len(flags)]
        target |= flags[: len(target)]
    return images, active


def _background(
    rng: np.random.Generator, noises: Sequence[Path], layout: Layout, shading: Shading, samples: int
) -> tuple[str, Signals]:
    """Its kind, and (samples, channels) of it at unit power. Hum and hiss are always there."""
    responses = hybrid_responses(rng, replace(layout, positions=anywhere(rng, layout, 5)), shading)
    late = np.abs(responses).max(axis=2).argmax(axis=1).max() + RATE // 60

    def heard(dry: Signals, through: Responses) -> Signals:
        sound = images_of(dry.astype(np.float32), through.astype(np.float32)).sum(axis=0)
        return np.asarray(sound / sound.std())

    def steady(count: int) -> Signals:
        white = rng.standard_normal((count, samples), np.float32)
        return coloured(
            rng, signal.lfilter([1, -1], np.poly([0.98, rng.uniform(0.6, 0.98)]), white), 3
        )

    def varying(count: int) -> Signals:
        if rng.random() < 0.25:
            return np.stack([other_sound(rng, samples)] * count)
        sound = read_dry(noises[rng.integers(len(noises))])
        starts = rng.integers(len(sound), size=count)
        return coloured(rng, np.stack([np.resize(np.roll(sound, at), samples) for at in starts]), 3)

    kind = rng.choice(["hum", "fan", "around", "place"], p=[0.3, 0.15, 0.25, 0.3])
    sound = heard(steady(4), responses[1:, late:])
    if kind != "hum":
        dry = steady(1) if kind == "fan" else varying(4 if kind == "around" else 1)
        through = responses[1:, late:] if kind == "around" else responses[:1]
        sound = log_uniform(rng, 0.05, 0.6) * sound + heard(dry, through)
    hiss = log_uniform(rng, 0.01, 0.3) * rng.standard_normal(sound.shape, np.float32)
    return kind, sound / sound.std() + hiss
