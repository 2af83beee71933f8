"""Screens other people's recordings of speech, and packs the dry and quiet ones into readings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from simulation.arrays import RATE, Signals
from simulation.turns import FRAME, speaking

_LEAST_RANGE_DB = 36
"""Of loud speech over the pauses."""
_LEAST_FALL_DB, _FALL_FRAMES = 14, 6
"""Some sounds must end as quickly as that, which echo prevents."""
_SECONDS, _LEAST_SECONDS = 25, 8
_MOST_READINGS = 40
"""Of one speaker."""


def packed(speakers: Sequence[Sequence[Path]], folder: Path) -> list[Path]:
    """Readings of about 25 s at 16 kHz. They are made unless the folder is there."""
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for speaker, files in enumerate(speakers):
            for number, reading in zip(range(_MOST_READINGS), _readings(files), strict=False):
                peak = np.abs(reading).max()
                soundfile.write(partial / f"{speaker}-{number}.flac", reading / peak, RATE)
        partial.rename(folder)
    return sorted(folder.iterdir())


def is_clean(speech: Signals) -> bool:
    frames = speech[: len(speech) // FRAME * FRAME].reshape(-1, FRAME)
    levels = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-14)
    quiet, loud = np.quantile(levels, [0.05, 0.95])
    falls = levels[:-_FALL_FRAMES] - levels[_FALL_FRAMES:]
    return bool(loud - quiet > _LEAST_RANGE_DB and np.quantile(falls, 0.98) > _LEAST_FALL_DB)


def _readings(files: Sequence[Path]) -> Iterator[Signals]:
    pieces: list[Signals] = []
    rumble = signal.butter(4, 50, "highpass", fs=RATE, output="sos")
    for path in files:
        sound, rate = soundfile.read(path, always_2d=True)
        speech = signal.sosfilt(rumble, signal.resample_poly(sound[:, 0], RATE, rate))
        if len(speech) > RATE and is_clean(speech):
            starts = FRAME * np.flatnonzero(speaking(speech))
            piece = speech[max(starts[0] - 8 * FRAME, 0) : starts[-1] + 15 * FRAME]
            pieces.append(piece / piece.std() * signal.windows.tukey(len(piece), 640 / len(piece)))
        if sum(map(len, pieces)) > _SECONDS * RATE:
            yield np.concatenate(pieces)
            pieces = []
    if sum(map(len, pieces)) > _LEAST_SECONDS * RATE:
        yield np.concatenate(pieces)
