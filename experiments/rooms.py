"""Talkers in a simulated room, with everything known: images, responses and mixing matrices."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyroomacoustics
import soundfile
from numpy.typing import NDArray
from pyroomacoustics.experimental import measure_rt60
from scipy import fft, signal

from benchmarks.corpus import Scene
from unmingle.dsp.arrays import Columns
from unmingle.dsp.stft import Stft

RATE = 16_000
SECONDS = 10
STFT = Stft(RATE, window=2048, hop=256)
RT60S_MS = (50, 130, 250, 380)
SHAPES = ((2, 3), (2, 4), (3, 4))
"""(microphones, talkers)"""

_SIZE = np.array([4.45, 3.55, 2.5])
_CENTRE = np.array([2.2, 1.7, 1.3])
_LEAST_ANGLE = 30


@dataclass(frozen=True)
class Room:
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
    ) -> Room:
        channels, sources = shape
        filters = responses(rt60_ms, spacing, angles or seeded_angles(seed))[:sources, :, :channels]
        dry = _talkers(self.speech, seed)[:sources]
        images = signal.oaconvolve(dry[..., None], filters, axes=1)[:, : dry.shape[1]]
        windows = -(-filters.shape[1] // STFT.window)
        columns = fft.rfft(filters, windows * STFT.window, axis=1)[:, ::windows].transpose(1, 2, 0)
        scene = Scene("simulated", f"seed {seed}", images.sum(axis=0), images, RATE)
        return Room(scene, columns.astype(np.complex128))


def seeded_angles(seed: int, sources: int = 4) -> tuple[float, ...]:
    """Degrees from the pair's axis, all on one side of it: a pair can't tell front from back."""
    rng = np.random.default_rng([seed, 0])
    slack = np.sort(rng.uniform(0, 180 - _LEAST_ANGLE * (sources - 1), sources))
    return tuple(rng.permutation(slack + _LEAST_ANGLE * np.arange(sources)))


@cache
def responses(rt60_ms: int, spacing: float, angles: tuple[float, ...]) -> NDArray[np.float32]:
    """(sources, taps, 3), from 1 m away to a pair of microphones and a third as far from both."""
    return _image_method(_eyring_ms(rt60_ms), spacing, angles)


def measured_rt60_ms(filters: NDArray[np.float32]) -> float:
    """At the first microphone, from 30 dB of decay."""
    return 1000 * float(np.mean([measure_rt60(each[:, 0], RATE, decay_db=30) for each in filters]))


@cache
def _eyring_ms(rt60_ms: int) -> float:
    """What to ask of Eyring's formula to get this RT60: the image method rings longer."""
    asked = float(rt60_ms)
    for _ in range(3):
        asked *= rt60_ms / measured_rt60_ms(_image_method(asked, 0.05, (40, 110)))
    return asked


def _image_method(eyring_ms: float, spacing: float, angles: Sequence[float]) -> NDArray[np.float32]:
    rt60, speed = eyring_ms / 1000, pyroomacoustics.constants.get("c")
    free_path = 4 / (2 * np.sum(1 / _SIZE))
    reflections = speed * rt60 / free_path
    room = pyroomacoustics.ShoeBox(
        _SIZE,
        fs=RATE,
        materials=pyroomacoustics.Material(1 - 1e-6 ** (1 / reflections)),
        max_order=int(np.ceil(reflections)),
    )
    triangle = np.array([[-0.5, 0, 0], [0.5, 0, 0], [0, -np.sqrt(0.75), 0]])
    room.add_microphone_array((_CENTRE + spacing * triangle).T)
    for angle in np.radians(angles):
        room.add_source(_CENTRE + np.array([np.cos(angle), np.sin(angle), 0]))
    room.compute_rir()
    taps = max(len(response) for microphone in room.rir for response in microphone)
    even = [[np.pad(each, (0, taps - len(each))) for each in row] for row in room.rir]
    return np.array(even, np.float32).transpose(1, 2, 0)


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
