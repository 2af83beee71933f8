"""The clock of each of several files, found through the sound that they have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmingle.base.progress import Progress, Stage, part
from unmingle.base.recording import Recording
from unmingle.base.views import Channels
from unmingle.dsp.clock import Clock
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS
from unmingle.sync.offset import find_anchor
from unmingle.sync.sro import refine

_GLANCES = 32
_GLANCE = 2**13


class FileClock(NamedTuple):
    clock: Clock
    """From the samples of file `leader` to this file's."""
    leader: int
    """The first of the files that this one is tied to by common sound. Perhaps itself."""


def find_clocks(files: Sequence[Recording], progress: Progress) -> list[FileClock]:
    """Tie each file to the first, or else to any that is tied already, as along a row of tables."""
    channels = [_loudest(file) for file in files]
    found: dict[int, FileClock] = {}
    for leader in range(len(files)):
        if leader in found:
            continue
        found[leader], group = FileClock(Clock(), leader), [leader]
        for known in group:  # It grows meanwhile.
            for number in [each for each in range(len(files)) if each not in found]:
                matching = part(progress, len(found) - 1, len(files) - 1)
                clock = _match(channels[known], channels[number], matching)
                if clock is not None:
                    found[number] = FileClock(clock.after(found[known].clock), leader)
                    group.append(number)
    progress(Stage.SYNCHRONIZING, 1)
    return [found[number] for number in range(len(files))]


def _match(reference: Recording, other: Recording, progress: Progress) -> Clock | None:
    """Exactly `Clock()` for files of one recorder, and None if they have nothing in common."""
    anchor = find_anchor(reference, other, part(progress, 0, 2))
    if anchor is None:
        return None
    clock, spread = refine(reference, other, anchor, part(progress, 1, 2))
    if clock.drift:
        return clock
    if abs(clock.offset) / reference.rate <= max(MAX_TDOA_SECONDS, spread):
        return Clock()
    return Clock(round(clock.offset))


def _loudest(file: Recording) -> Recording:
    """One channel stands for a file, since a downmix could cancel."""
    size = min(_GLANCE, file.length)
    starts = np.linspace(0, file.length - size, _GLANCES if size else 0).astype(int).tolist()
    powers = sum(file.read(at, at + size).var(axis=0, dtype=np.float64) for at in starts)
    return Channels(file, int(np.argmax(powers)), 1)
