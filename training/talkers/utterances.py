"""Utterances by known speakers, heard so that their own microphones tell nothing of them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import fft

from simulation.arrays import RATE, Signals
from simulation.hybrid import hybrid_responses
from simulation.seating import draw_seating
from simulation.sources import read_dry
from simulation.turns import FRAME, speaking
from training.talkers.clips import STFT
from training.voices import equaliser
from unmingle.separation.talkers.voices import halved, log_mel_spectra

_SPEEDS = (0.86, 1, 1.16)
"""A speaker at each of these counts as another."""

_STFT = halved(STFT)
_FRAMES = 80
_SAMPLES = _STFT.window + (_FRAMES - 1) * _STFT.hop
_LENGTH = 49152
"""Of the sound that is filtered. Its echo wraps around."""
_HERTZ = fft.rfftfreq(_LENGTH, 1 / RATE).astype(np.float32)
_ROOMS, _NOISES = 80, 500
_MOST_SECONDS = 400


def speakers_of(
    readers: Sequence[Path], further: Path | None = None, unheard: Sequence[Path] = ()
) -> list[list[Path]]:
    """Each one's files. A folder in `further` may be a reader's, whose name ends at a hyphen."""
    files = {_name(path): [path] for path in readers}
    for folder in sorted(further.iterdir()) if further else []:
        files.setdefault(folder.name, []).extend(sorted(folder.iterdir()))
    left_out = set(map(_name, unheard))
    return [paths for name, paths in files.items() if name not in left_out]


def utterances(
    speakers: Sequence[Sequence[Path]],
    others: Sequence[Path],
    count: int,
    executor: Executor,
    speeds: Sequence[float] = _SPEEDS,
) -> tuple[NDArray[np.float16], NDArray[np.intp]]:
    """About so many spectra, and their speakers. Each has more by the root of their seconds.

    `others` hold noise, and other people's speech.
    """
    seconds = [sum(soundfile.info(path).duration for path in files) for files in speakers]
    weights = np.sqrt(np.minimum(seconds, _MOST_SECONDS))
    repeats = np.ceil(count / len(speeds) * weights / weights.sum()).astype(int)
    wanted = [[*speeds] * each for each in repeats]
    spectra = executor.map(_draw, range(len(speakers)), speakers, wanted, repeat(others))
    classes = np.arange(len(speakers) * len(speeds)).reshape(len(speakers), -1)
    return np.concatenate(list(spectra)), classes.repeat(repeats, axis=0).ravel()


def _name(reader: Path) -> str:
    return reader.stem.partition("-")[0]


def _speech_of(files: Sequence[Path]) -> Signals:
    """At unit level, without the silence around each file's speech."""
    pieces: list[Signals] = []
    for path in files:
        if sum(map(len, pieces)) < _MOST_SECONDS * RATE and (dry := read_dry(path)).any():
            starts = FRAME * np.flatnonzero(speaking(dry))
            piece = dry[max(starts[0] - 5 * FRAME, 0) : starts[-1] + 10 * FRAME]
            pieces.append(piece / piece.std())
    return np.concatenate(pieces).astype(np.float32)


def _draw(
    seed: int, files: Sequence[Path], speeds: Sequence[float], others: Sequence[Path]
) -> NDArray[np.float16]:
    """(speeds, bands, frames), by one speaker."""
    rng, speech = np.random.default_rng([18, seed]), _speech_of(files)
    return np.array([_utterance(rng, speech, each, others) for each in speeds], np.float16)


def _utterance(
    rng: np.random.Generator, speech: Signals, speed: float, others: Sequence[Path]
) -> Signals:
    room, channels = _room(int(rng.integers(_ROOMS))), rng.integers(1, 3)
    heard = _spectrum(rng, speech, speed * rng.uniform(0.965, 1.035)) * rng.choice(room)[:channels]
    heard /= np.linalg.norm(heard) + np.float32(1e-9)
    hum, other = (int(each) for each in rng.integers(_NOISES, size=2))
    heard += 10 ** (rng.uniform(5, 45) / -20) * _noise(hum, None)[:channels]
    if rng.random() < 0.6:
        noise = _noise(other, others[other % len(others)])
        heard += 10 ** (rng.uniform(5, 25) / -20) * noise[:channels]
    if rng.random() < 0.15:
        heard *= (rng.uniform(50, 300) < _HERTZ) & (rng.choice([3400, 4000, 5500]) > _HERTZ)
    return log_mel_spectra(_STFT.analyse(fft.irfft(heard)[:, -_SAMPLES:].T), _STFT)


def _spectrum(rng: np.random.Generator, sound: Signals, speed: float) -> NDArray[np.complex64]:
    """Of a random stretch at about this speed, which moves its pitch and its formants."""
    length = fft.next_fast_len(round(_LENGTH * speed))
    spectrum = fft.rfft(sound.take(rng.integers(len(sound)) + np.arange(length), mode="wrap"))
    return np.pad(spectrum, (0, len(_HERTZ)))[: len(_HERTZ)]


@cache
def _noise(seed: int, path: Path | None) -> NDArray[np.complex64]:
    """(2, bins), of unit norm: a stretch of the file in some room, or else steady noise."""
    rng = np.random.default_rng([20, seed])
    if path:
        noise = _spectrum(rng, read_dry(path), rng.uniform(0.7, 1.4)) * _room(seed % _ROOMS)[0]
    else:
        noise = fft.rfft(rng.normal(size=(2, _LENGTH))) / (200 + _HERTZ) ** rng.uniform(0, 1.2)
    noise = noise * equaliser(rng, _HERTZ, 4)
    return np.asarray(noise / (np.linalg.norm(noise) + 1e-9), np.complex64)


@cache
def _room(seed: int) -> NDArray[np.complex64]:
    """(positions, 2, bins): transfer functions. A quarter of the rooms have close microphones."""
    rng = np.random.default_rng([19, seed])
    rig = ("phone", "spaced", "head", "close")[seed % 4]
    layout, shading = draw_seating(rng, rig, 5, rng.triangular(0.05, 0.3, 0.9))
    return fft.rfft(np.float32(hybrid_responses(rng, layout, shading)[..., :2].mT), _LENGTH)
