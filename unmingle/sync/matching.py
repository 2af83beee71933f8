"""The clock of each of several files, found through the sound that they have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmingle.base.progress import Progress, between
from unmingle.base.recording import Recording
from unmingle.dsp.clock import STAGE, Clock
from unmingle.dsp.resampling import Channels
from unmingle.sync.offset import find_anchor
from unmingle.sync.sro import refine

ACOUSTIC_SECONDS = 0.006
"""A delay that sound could have taken between microphones, and that the aligner can find."""

_GLANCES = 32
_GLANCE = 2**13


class Placed(NamedTuple):
    clock: Clock
    """From the samples of file `leader` to this file's."""
    leader: int
    """The first of the files that this one is tied to by common sound. Perhaps itself."""


def place(files: Sequence[Recording], progress: Progress) -> list[Placed]:
    """Tie each file to the first, or else to any that is tied already, as along a row of tables."""
    channels = [_loudest(file) for file in files]
    placed: dict[int, Placed] = {}
    for leader in range(len(files)):
        if leader in placed:
            continue
        placed[leader], group = Placed(Clock(), leader), [leader]
        for known in group:  # It grows meanwhile.
            for number in [each for each in range(len(files)) if each not in placed]:
                done = (len(placed) - 1) / (len(files) - 1)
                part = between(progress, done, done + 1 / (len(files) - 1))
                clock = _match(channels[known], channels[number], part)
                if clock is not None:
                    placed[number] = Placed(clock.after(placed[known].clock), leader)
                    group.append(number)
    progress(STAGE, 1)
    return [placed[number] for number in range(len(files))]


def _match(reference: Recording, other: Recording, progress: Progress) -> Clock | None:
    """Exactly `Clock()` for files of one recorder, and None if they have nothing in common."""
    anchor = find_anchor(reference, other, between(progress, 0, 0.4))
    if anchor is None:
        return None
    clock, spread = refine(reference, other, anchor, between(progress, 0.4, 1))
    if clock.drift:
        return clock
    if abs(clock.offset) / reference.rate <= max(ACOUSTIC_SECONDS, spread):
        return Clock()
    return Clock(round(clock.offset))


def _loudest(file: Recording) -> Recording:
    """One channel stands for a file, since a downmix could cancel."""
    size = min(_GLANCE, file.length)
    starts = np.linspace(0, file.length - size, _GLANCES if size else 0).astype(int).tolist()
    powers = sum(file.read(at, at + size).var(axis=0, dtype=np.float64) for at in starts)
    return Channels(file, int(np.argmax(powers)), 1)
