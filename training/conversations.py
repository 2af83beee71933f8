"""The distribution of conversations on which settings are chosen and the talker models train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import signal

from simulation.arrays import RATE, Points, Responses, Signals
from simulation.changes import Change, Kind
from simulation.hybrid import Shading, hybrid_responses, swaying_responses
from simulation.layout import log_uniform
from simulation.room import Layout, responses_of, shoebox
from simulation.scene import equalised, images_of
from simulation.seating import RIGS, Rig, anywhere, draw_seating
from simulation.sources import bursts, read_dry
from simulation.turns import FRAME, Manners, Phrase, speaking, take_turns
from training.voices import coloured, other_sound
from unmingle.base.spans import Flags

HELD_OUT_SEED = 10_000
"""Training takes the seeds below this."""

_TALKER_ODDS = np.array([5, 20, 21, 17, 12, 8, 5, 5, 2, 2, 1, 2]) / 100
_CROWD_ODDS = np.array([0, 35, 40, 19, 6]) / 100
_CHANGE_ODDS = np.array([0, 28, 32, 20, 12, 8]) / 100
_RIG_ODDS = np.array([16, 14, 7, 8, 13, 18, 8, 16]) / 100
_LEAST_SECONDS = 1.2
_MOST_MINUTES = 100
"""Of all talkers' images together, which are held in memory."""
_SELDOM_HEARD = 0.3
_SPOTS = 3
IMAGE_ORDER = 14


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

    @property
    def for_the_judge(self) -> Self:
        """With readers whom the embedder never hears, or the judge would trust it too much."""
        return replace(self, readers=self.readers[::4])


@dataclass(frozen=True)
class Talk:
    name: str
    images: Signals
    background: Signals
    active: Flags
    """(talkers, frames of 10 ms)"""
    spoken: bool = True
    """If not, the sources are other sounds."""
    phrases: Sequence[Sequence[Phrase]] = ()
    """Each talker's, as they were drawn. A change may keep some from being said."""

    @property
    def mixture(self) -> Signals:
        return np.asarray(self.images.sum(axis=0) + self.background)

    def equalised(self) -> Self:
        """With no voice known by its long-term spectrum, which its own microphone coloured."""
        return replace(self, images=equalised(self.images, RATE))


def share_of(paths: Sequence[Path], held_out: bool) -> list[Path]:
    return [path for number, path in enumerate(paths) if (number % 5 == 0) == held_out]


def is_crowded(seed: int) -> bool:
    """Whether all talk at once. In the other conversations they take turns, on one floor or two."""
    return seed % 5 == 4


def draw_talk(seed: int, material: Material, kind: Kind | None = None, minutes: float = 0) -> Talk:
    """With a `kind` of change, the talkers take turns whatever the seed.

    Without `minutes`, it lasts about one. With them it is shortened if many talk, and one talker
    may have only a turn or two.
    """
    rng = np.random.default_rng([21 if kind else 13, seed])
    crowded = not kind and is_crowded(seed)
    odds = _CHANGE_ODDS if kind else _CROWD_ODDS if crowded else _TALKER_ODDS
    talkers = 1 + rng.choice(len(odds), p=odds)
    change = Change.draw(rng, kind, talkers) if kind else None
    rig: Rig = RIGS[rng.choice(len(RIGS), p=_RIG_ODDS)]
    if crowded:
        seconds, floors = log_uniform(rng, 6, 25), talkers
        manners = Manners(8, rng.uniform(0.02, 0.3))
    else:
        seconds = rng.uniform(10, 40) + (15 if kind else 7) * talkers
        floors = 2 if not kind and talkers > 3 and rng.random() < 0.1 else 1
        interrupting = max(rng.uniform(-0.15, 0.9), 0)
        manners = Manners(rng.uniform(2, 4.5), log_uniform(rng, 0.2, 1.2), interrupting)
    seconds = 60 * min(minutes, _MOST_MINUTES / talkers) or seconds
    samples = FRAME * round(100 * seconds)

    readers = rng.choice(len(material.readers), talkers, replace=False)
    if kind == "sisters":
        readers[1] = readers[0]
    voices = [coloured(rng, read_dry(material.readers[each]), 2) for each in readers]
    spoken = not crowded or rng.random() < 0.88
    if not spoken:
        sounds = bursts(rng, talkers, 15 * RATE)
        voices = [each if rng.random() < 0.6 else other_sound(rng, len(each)) for each in sounds]
    shares = rng.dirichlet(np.full(talkers, log_uniform(rng, 0.7, 8)))
    if minutes and talkers > 2 and rng.random() < _SELDOM_HEARD:
        shares[-1] = manners.turn_seconds / seconds
    groups = np.array_split(np.arange(talkers), floors)
    phrases = [p for g in groups for p in take_turns(rng, voices, g, shares, manners, samples)]

    dry = rng.random() < (0.08 if spoken else 0.5)
    rt60 = log_uniform(rng, 0.02, 0.12) if dry else rng.triangular(0.12, 0.3, 0.8)
    seats = max(talkers, change.seats.max() + 1) if change else talkers
    layout, shading = draw_seating(rng, rig, seats, rt60)
    sway = max(rng.uniform(-0.16 if crowded else -0.08, 0.08), 0)
    offsets = rng.uniform(-sway, sway, (seats, _SPOTS if sway else 1, 3))
    if change:
        images, active = _heard_changing(rng, phrases, change, layout, shading, offsets, samples)
    else:
        images, active = _heard(rng, phrases, _responses(rng, layout, shading, offsets), samples)
    spoke = active.sum(axis=1) * FRAME > _LEAST_SECONDS * RATE  # A last turn may be cut off.
    images, active, talkers = images.mT[spoke].mT, active[spoke], spoke.sum()
    levels_db = rng.uniform(0, 6) * rng.uniform(-1, 1, talkers)
    levels_db[0] -= rng.uniform(6, 16) * (not crowded and rng.random() < 0.15) * (talkers > 1)
    for image, flags, level_db in zip(images, active, levels_db, strict=True):
        image *= 10 ** (level_db / 20) / image.T.compress(flags.repeat(FRAME), axis=1).std()

    snr_db = rng.uniform(4, 35) if rng.random() < (0.5 if crowded else 0.85) * spoken else 60
    noise, background = _background(rng, material.noises, layout, shading, samples)
    gains = 10 ** (rng.normal(0, 4 if rig in ("close", "table") else 0.7, images.shape[2]) / 20)
    background *= np.float32(10 ** (snr_db / -20))
    gains *= 0.9 / (gains * np.abs(images.sum(axis=0) + background).max(axis=0)).max()
    images *= np.float32(gains)
    name = (
        f"{seed:05}_{rig}{images.shape[2]}_{talkers}talkers_{floors}floors_{1000 * rt60:.0f}ms"
        f"_sway{100 * sway:.0f}cm_{noise}{snr_db:.0f}dB{f'_{kind}' if kind else ''}"
    )
    said = [[each for each in phrases if each.talker == n] for n in np.flatnonzero(spoke)]
    return Talk(name, images, background * np.float32(gains), active, spoken, said)


def _responses(
    rng: np.random.Generator, layout: Layout, shading: Shading, offsets: Points
) -> Responses:
    """(talkers, spots, taps, channels). A third of the unshaded ones are of a bare shoebox."""
    if shading.depth or rng.random() < 2 / 3:
        return swaying_responses(rng, layout, shading, offsets)
    positions = (layout.positions[:, None] + offsets).reshape(-1, 3)
    responses = responses_of(shoebox(replace(layout, positions=positions), RATE, IMAGE_ORDER))
    return responses.reshape(*offsets.shape[:2], *responses.shape[1:])


def _heard_changing(
    rng: np.random.Generator,
    phrases: Sequence[Phrase],
    change: Change,
    layout: Layout,
    shading: Shading,
    offsets: Points,
    samples: int,
) -> tuple[Signals, Flags]:
    """A phrase is heard whole in the state in which it starts."""
    if (shifts := change.shifts(rng, layout)[:, None]).any():
        both = _responses(rng, layout, shading, np.hstack([offsets, offsets + shifts]))
        responses = change.of_talkers(rng, *np.split(both, 2, axis=1))
    else:
        responses = change.of_talkers(rng, *[_responses(rng, layout, shading, offsets)] * 2)
    said: list[list[Phrase]] = [[], []]
    for each in phrases:
        if change.present[state := change.state(each.start / samples), each.talker]:
            said[state].append(each)
    before, after = (_heard(rng, *each, samples) for each in zip(said, responses, strict=True))
    return np.add(before[0], after[0], out=before[0]), before[1] | after[1]


def _heard(
    rng: np.random.Generator, phrases: Sequence[Phrase], responses: Responses, samples: int
) -> tuple[Signals, Flags]:
    """The images, and when each talker speaks. A head drifts to another spot every few seconds."""
    talkers, spots, _, channels = responses.shape
    images = np.zeros((talkers, channels, samples), np.float32).mT
    active = np.zeros((talkers, samples // FRAME), bool)
    knots = np.arange(0, samples + 20 * RATE, round(rng.uniform(1.5, 6) * RATE))
    visited = rng.integers(spots, size=(talkers, len(knots)))
    for each in phrases:
        times = each.start + np.arange(len(each.speech))
        for spot, response in enumerate(responses[each.talker].astype(np.float32)):
            there = np.interp(times, knots, visited[each.talker] == spot).astype(np.float32)
            if there.any():
                sound = signal.fftconvolve((each.speech * there)[None], response.T, axes=1).T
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
        sound = np.zeros((samples, through.shape[2]), np.float32)
        for source, response in zip(np.float32(dry), np.float32(through), strict=True):
            sound += images_of(source[None], response[None])[0]
        return np.asarray(sound / sound.std())

    def steady(count: int) -> Signals:
        white = rng.standard_normal((count, samples), np.float32)
        poles = np.poly([0.98, rng.uniform(0.6, 0.98)])
        return coloured(rng, np.float32(signal.lfilter([1, -1], poles, white)), 3)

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
    sound /= sound.std()
    sound += hiss
    return kind, sound
