"""Talkers in a simulated room, with everything known: images, responses and mixing matrices."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import fft, signal

from benchmarks.corpus import Scene
from simulation.arrays import RATE
from simulation.room import (
    SOUND_SPEED,
    Layout,
    Room,
    image_source_responses,
    mean_free_path,
    measured_rt60,
)
from simulation.scene import images_of
from unmingle.dsp.arrays import Columns
from unmingle.dsp.stft import Stft

SECONDS = 10
STFT = Stft(RATE, window=2048, hop=256)
RT60S_MS = (50, 130, 250, 380)
SHAPES = ((2, 3), (2, 4), (3, 4))
"""(microphones, talkers)"""

_SIZE = np.array([4.45, 3.55, 2.5])
_CENTRE = np.array([2.2, 1.7, 1.3])
_LEAST_ANGLE = 30


@dataclass(frozen=True)
class KnownScene:
    scene: Scene
    columns: Columns
    """The responses' Fourier transforms at the bins of `STFT`."""


@dataclass(frozen=True)
class Rooms:
    """Makes rooms from a folder of dry speech. A file's name, up to a hyphen, is its reader."""

    speech: Path
    seeds: Sequence[int]
    """Each one is a choice of talkers and of their angles."""

    def room(
        self,
        seed: int,
        rt60_ms: int,
        shape: tuple[int, int],
        *,
        spacing: float = 0.05,
        angles: tuple[float, ...] | None = None,
    ) -> KnownScene:
        channels, sources = shape
        filters = responses(rt60_ms, spacing, angles or seeded_angles(seed))[:sources, :, :channels]
        dry = _talkers(self.speech, seed)[:sources]
        images = images_of(dry, filters)
        windows = -(-filters.shape[1] // STFT.window)
        columns = fft.rfft(filters, windows * STFT.window, axis=1)[:, ::windows].transpose(1, 2, 0)
        scene = Scene("simulated", f"seed {seed}", images.sum(axis=0), images, RATE)
        return KnownScene(scene, columns.astype(np.complex128))


def seeded_angles(seed: int, sources: int = 4) -> tuple[float, ...]:
    """Degrees from the pair's axis, all on one side of it: a pair can't tell front from back."""
    rng = np.random.default_rng([seed, 0])
    slack = np.sort(rng.uniform(0, 180 - _LEAST_ANGLE * (sources - 1), sources))
    return tuple(rng.permutation(slack + _LEAST_ANGLE * np.arange(sources)))


@cache
def responses(rt60_ms: int, spacing: float, angles: tuple[float, ...]) -> NDArray[np.float32]:
    """(sources, taps, 3), from 1 m away to a pair of microphones and a third as far from both."""
    return _responses(_reflections(rt60_ms / 1000), spacing, angles)


@cache
def _reflections(rt60: float) -> float:
    """How many reflections must take 60 dB from a sound, for the room to measure this RT60."""
    reflections = SOUND_SPEED * rt60 / mean_free_path(_SIZE)
    for _ in range(3):
        reflections *= rt60 / measured_rt60(_responses(reflections, 0.05, (40, 110)))
    return reflections


def _responses(reflections: float, spacing: float, angles: Sequence[float]) -> NDArray[np.float32]:
    triangle = np.array([[-0.5, 0, 0], [0.5, 0, 0], [0, -np.sqrt(0.75), 0]])
    around = np.array([[np.cos(angle), np.sin(angle), 0] for angle in np.radians(angles)])
    room = Room(_SIZE, absorption=1 - 1e-6 ** (1 / reflections))
    layout = Layout(room, _CENTRE + spacing * triangle, _CENTRE + around)
    return image_source_responses(layout, decay_db=60).astype(np.float32)


@cache
def _talkers(folder: Path, seed: int, count: int = 4) -> NDArray[np.float32]:
    """(count, samples): different readers, equally loud."""
    readers = defaultdict(list)
    for path in sorted([*folder.rglob("*.flac"), *folder.rglob("*.wav"), *folder.rglob("*.ogg")]):
        readers[path.stem.split("-")[0]].append(path)
    rng = np.random.default_rng([seed, 1])
    talkers = []
    for reader in rng.permutation(list(readers)):
        paths = readers[reader]
        speech = np.concatenate([_read(paths[i]) for i in rng.permutation(len(paths))])
        if len(speech) >= SECONDS * RATE:
            speech = speech[: SECONDS * RATE]
            talkers.append(0.05 * speech / speech.std())
        if len(talkers) == count:
            return np.array(talkers, np.float32)
    raise SystemExit(f"{folder} must hold {SECONDS} s of speech from each of {count} readers.")


def _read(path: Path) -> NDArray[np.float64]:
    samples, rate = soundfile.read(path, always_2d=True)
    return signal.resample_poly(samples[:, 0], RATE, rate)
