"""Recordings of every kind that users send, the hopeless ones too."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import signal

from simulation.arrays import RATE, Signals
from simulation.changes import KINDS
from simulation.instruments import ensemble
from simulation.layout import log_uniform
from simulation.turns import FRAME
from training.conversations import HELD_OUT_SEED, Material, Talk, draw_talk
from training.crowds import draw_crowd, draw_responses, heard_in_a_room
from training.voices import coloured, draw_sources

Fault: TypeAlias = Callable[[np.random.Generator, Talk], Talk]

_KINDS = {"crowd": 0.38, "talk": 0.33, "change": 0.09, "huddle": 0.1, "music": 0.07, "alone": 0.03}
_FAULTY = 0.3


def draw_scene(rng: np.random.Generator, material: Material) -> Talk:
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    if kind == "crowd":
        talk = draw_crowd(rng, material.readers)
    elif kind in ("talk", "change"):
        readers = material.for_the_judge if rng.random() < 0.5 else material
        change = KINDS[rng.integers(len(KINDS))] if kind == "change" else None
        talk = draw_talk(int(rng.integers(2 * HELD_OUT_SEED, 2**40)), readers, change)
        talk = _smaller(rng, talk)
    else:
        sources = 1 if kind == "alone" else int(rng.choice([2, 3, 4], p=[0.4, 0.45, 0.15]))
        samples, apart = RATE * int(rng.integers(3, 14)), log_uniform(rng, 0.01, 0.3)
        if kind == "music":
            dry = ensemble(rng, sources, samples, RATE)
        else:
            dry = draw_sources(rng, material.readers, sources, samples)
        channels = rng.choice([2, 3, 4], p=[0.8, 0.1, 0.1])
        responses = draw_responses(rng, channels, sources, apart if kind == "huddle" else None)
        talk = replace(heard_in_a_room(rng, dry, responses), name=kind)
    if rng.random() < _FAULTY:
        fault = _FAULTS[rng.integers(len(_FAULTS))]
        talk = replace(fault(rng, talk), name=talk.name + fault.__name__)
    return talk


def _smaller(rng: np.random.Generator, talk: Talk) -> Talk:
    """Its middle, mostly by four microphones or fewer. Whoever says little there is taken out."""
    frames = min(round(100 * log_uniform(rng, 12, 70)), talk.active.shape[1])
    first, channels = (talk.active.shape[1] - frames) // 2, 4 if rng.random() < 0.85 else None
    active, kept = (
        talk.active[:, first : first + frames],
        slice(first * FRAME, (first + frames) * FRAME),
    )
    spoke = active.sum(axis=1) >= min(150, active.sum(axis=1).max())
    images, background = talk.images[spoke, kept, :channels], talk.background[kept, :channels]
    return replace(talk, images=images, background=background, active=active[spoke])


def _through(talk: Talk, change: Callable[[Signals], Signals]) -> Talk:
    """`change` is linear, on (..., samples, channels)."""
    images, background = (np.float32(change(each)) for each in (talk.images, talk.background))
    return replace(talk, images=images, background=background)


def _faint_channel(rng: np.random.Generator, talk: Talk) -> Talk:
    gains = np.ones(talk.images.shape[2], np.float32)
    gains[rng.integers(len(gains))] = 10 ** (rng.uniform(6, 40) / -20)
    return _through(talk, lambda sound: sound * gains)


def _one_more_channel(rng: np.random.Generator, talk: Talk) -> Talk:
    """It is dead, a copy, a mix of the others, or hiss."""
    channels, kind = talk.images.shape[2], rng.integers(4)
    weights = [np.zeros(channels), np.eye(channels)[0], np.full(channels, 1 / channels)][kind % 3]
    wider = _through(talk, lambda sound: np.append(sound, sound @ weights[:, None], axis=-1))
    if kind == 3:
        level = talk.mixture.std() * log_uniform(rng, 0.01, 1)
        wider.background[:, -1] = rng.normal(0, level, len(talk.background))
    return wider


def _narrow_band(rng: np.random.Generator, talk: Talk) -> Talk:
    """A telephone's, in all channels or in one."""
    edges = rng.uniform([40, 3300], [350, 4000])
    band = signal.ellip(10, 0.5, 80, edges, "bandpass", fs=RATE, output="sos")
    narrow = (np.arange(talk.images.shape[2]) == 1) | (rng.random() < 0.7)
    return _through(talk, lambda x: np.where(narrow, signal.sosfilt(band, x, axis=-2), x))


def _dropout(rng: np.random.Generator, talk: Talk) -> Talk:
    on = np.ones_like(talk.background)
    length = round(len(on) * rng.uniform(0.05, 0.35))
    on[rng.choice([0, rng.integers(len(on) - length)]) :][:length, -1] = 0
    return _through(talk, lambda sound: sound * on)


def _clipping(rng: np.random.Generator, talk: Talk) -> Talk:
    mixture = talk.mixture
    most = np.quantile(np.abs(mixture), 1 - log_uniform(rng, 0.001, 0.08))
    return replace(talk, background=talk.background + mixture.clip(-most, most) - mixture)


def _knocks(rng: np.random.Generator, talk: Talk) -> Talk:
    """Claps, doors and bumped microphones, up to 35 dB above the speech."""
    background, level = talk.background.copy(), talk.mixture.std()
    for _ in range(rng.integers(1, 4)):
        decay = np.geomspace(1, 1e-3, round(RATE * log_uniform(rng, 0.01, 0.5)))
        knock = coloured(rng, rng.normal(size=(background.shape[1], len(decay))), 5) * decay
        start = rng.integers(len(background) - len(decay))
        background[start:][: len(decay)] += knock.T * level * log_uniform(rng, 1, 56)
    return replace(talk, background=background)


def _hiss(rng: np.random.Generator, talk: Talk) -> Talk:
    hiss = coloured(rng, rng.normal(size=talk.background.T.shape), 3).T
    hiss *= talk.mixture.std() / hiss.std() * 10 ** (rng.uniform(-3, 18) / -20)
    return replace(talk, background=np.float32(talk.background + hiss))


_FAULTS: tuple[Fault, ...] = (
    *[_faint_channel, _knocks, _hiss] * 2,
    _one_more_channel,
    _narrow_band,
    _dropout,
    _clipping,
)
