"""Finds the stretches in which a microphone is off: its channel is silent while others hear.

A channel that is off holds a constant, a steady hiss far below the room's own tone, or far less
of the sound than it otherwise gets. A channel that is gated, or that carries the far end of a call,
is silent too, but there the silence is its true signal: it falls silent when someone else speaks.
"""

from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import BLOCK, Recording, Samples, read_padded
from unmingle.base.spans import Flags, Spans, merged, spans_of
from unmingle.dsp.kernels.compiling import kernel

Levels: TypeAlias = NDArray[np.float32]
"""The RMS of each frame, as a share of the channel's loud level."""

FRAME_SECONDS = 0.02
_LOUD = 0.95
"""The quantile of a channel's varying frames that is its loud level."""
_FEWEST_FRAMES = 5
"""A channel that varies in fewer frames is dead: it only steps from one constant to another.
Unless no other varies twice as often: then the sound itself is that brief."""
_INAUDIBLE = 10 ** (-80 / 20)
_FAR_BELOW = 10 ** (-30 / 20)
_CONSTANT_FRAMES, _HISS_FRAMES = 2, 10
"""In a dropout, the others are audible beside a constant or far above a hiss this often."""
_SPREAD_FRAMES = 3
_STEADY, _APART = 10 ** (4 / 20), 10 ** (10 / 20)
"""A hiss stays within the first of its median. The channel's pauses lie above the second."""
_GATED_DB = 12
"""How much louder the others must be during one silence than outside it, to show that the channel
is gated. The mean of several silences is surer, and needs less."""
_GATED_SILENCES = 3
"""Fewer may be a dropout during which something loud happened."""
_SPEECH = 10 ** (-10 / 20)
"""Frames above this share of a channel's loud level surely hold sound."""
_TURNED_DOWN, _IN_STEP = 10 ** (-20 / 20), 10 ** (-12 / 20)
"""A channel that is turned down is below all others by the first, and else never by the second."""
_TURNED_DOWN_FRAMES = 30
_ALIKE = 10 ** (6 / 20)


def find_silences(recording: Recording, progress: Progress) -> list[Spans]:
    """For each channel, the samples in which it is off. A dead one is off from start to end."""
    frame = round(FRAME_SECONDS * recording.rate)
    levels, step = frame_levels(recording, frame, progress)
    varying = np.count_nonzero(levels, axis=1)
    if not varying.any():
        return [np.zeros((0, 2), np.int64)] * recording.channels
    alive = varying >= min(_FEWEST_FRAMES, varying.max() / 2)
    loud = np.full(len(levels), np.inf, np.float32)
    loud[alive] = [np.quantile(row[row > 0], _LOUD) for row in compress(levels, alive)]
    levels /= loud[:, None]

    def silences(channel: int) -> Spans:
        if not alive[channel]:
            return np.array([[0, recording.length]])
        live_others = alive & (np.arange(len(levels)) != channel)
        own, others = levels[channel], levels[live_others]
        loudest = others.max(axis=0, initial=0)
        constant = _nothing(own, loudest, step / loud[channel])
        quietest = np.where(constant, 0, others.min(axis=0) if len(others) else 0)
        gain = loud[channel] / np.median(loud[live_others].tolist() or 1)
        off = constant | _hiss(own, loudest) | _turned_down(own, quietest, float(gain))
        if not off.any() or _is_gated(off, own, others):
            return np.zeros((0, 2), np.int64)
        return merged(
            np.array([_exact(recording, channel, s, frame) for s in frame * spans_of(off)])
        )

    return [silences(channel) for channel in range(recording.channels)]


def _runs_holding(flags: Flags, marks: Flags, fewest: int) -> Flags:
    """Those runs of `flags` in which at least so many frames are marked."""
    labels, count = ndimage.label(flags)
    return np.asarray(np.bincount(labels[flags & marks], minlength=count + 1)[labels] >= fewest)


def _nothing(own: Levels, loudest: Levels, step: float) -> Flags:
    """The frames of a constant, with the faint sound that a lossy codec spreads into it.

    In a pause, rounding to the samples' `step` can leave a working microphone constant too. Faint
    sound that goes on after the constant is a microphone's that has started.
    """
    unheard = (own < _INAUDIBLE * loudest) & (loudest > max(10 * step, _INAUDIBLE))
    constant = own <= _INAUDIBLE * np.maximum(loudest, 1)
    faint = own <= _FAR_BELOW * loudest
    runs, frames = ndimage.label(faint)[0], np.arange(len(own))
    lasts = np.zeros(runs.max() + 1, int)
    np.maximum.at(lasts, runs[constant], frames[constant])
    near = frames <= lasts[runs] + _SPREAD_FRAMES
    return _runs_holding(near & faint, unheard, _CONSTANT_FRAMES)


def _hiss(own: Levels, loudest: Levels) -> Flags:
    """The frames of a muted or unplugged input, which holds only dither or its own noise."""
    unheard = (own > 0) & (own < _FAR_BELOW * loudest)
    if not unheard.any():
        return unheard
    hiss = np.median(own[unheard])
    off = _runs_holding(own <= _STEADY * hiss, unheard, _HISS_FRAMES)
    rest = own[~off & (own > 0)]
    return off & (len(rest) > 0 and np.quantile(rest, 0.05) > _APART * hiss)


def _turned_down(own: Levels, quietest: Levels, gain: float) -> Flags:
    """The frames in which a channel that follows the others' level has all but lost it.

    `gain` is its loud level over theirs. A close microphone falls behind too, but it leads the
    others while its own talker speaks, and they grow louder when another does. A gust on the
    others leaves it behind as well, but for only a small part of the run at its level.
    """
    speech = quietest > _SPEECH
    unheard = speech & (own < _TURNED_DOWN * quietest)
    if not unheard.any():
        return unheard
    off = _runs_holding(own <= _STEADY * own[unheard].max(), unheard, _TURNED_DOWN_FRAMES)
    runs, _ = ndimage.label(off)
    off &= np.bincount(runs, speech * np.sign(_IN_STEP * quietest - own))[runs] > 0
    rest = speech & ~off
    if not off.any() or np.count_nonzero(rest) < _TURNED_DOWN_FRAMES:
        return np.zeros_like(off)
    lowest, usual = np.quantile(own[rest] / quietest[rest], [1 - _LOUD, 0.5])
    growth = np.median(quietest[off & speech]) / np.median(quietest[rest])
    return off & bool(lowest > _IN_STEP and max(gain * usual, growth) < _ALIKE)


def _is_gated(off: Flags, own: Levels, others: Levels) -> bool:
    """Whether most of the others' sound falls in these silences, beyond what chance would give.

    There must be several, unless the others are silent in turn.
    """
    silences, loud = len(spans_of(off)), own > _SPEECH
    in_turn = np.count_nonzero(others[:, loud].max(axis=0) < _FAR_BELOW) > loud.sum() / 2
    if silences < _GATED_SILENCES and not in_turn:
        return False
    energies = np.square(others)
    share = np.mean(energies[:, off].sum(axis=1) / energies.sum(axis=1))
    gain = 10 ** (_GATED_DB / 10 / np.sqrt(silences))
    return bool(share > 0.5 and share * (1 - off.mean()) > gain * (1 - share) * off.mean())


def _exact(recording: Recording, channel: int, span: Spans, frame: int) -> tuple[int, int]:
    """Whole frames, widened to the last sample before them and the first after that stand out."""

    def reach(samples: Samples) -> int:
        inside, outside = samples[:frame, channel], samples[frame:, channel]
        alike = np.abs(outside - np.median(inside)) <= np.ptp(inside)
        return int(np.argmin(np.append(alike, False)))

    start, stop = span.tolist()
    start -= reach(read_padded(recording, start - 2 * frame, start + frame)[::-1])
    stop += reach(read_padded(recording, stop - frame, stop + 2 * frame))
    return max(start, 0), recording.length if stop > recording.length - frame else stop


def frame_levels(recording: Recording, frame: int, progress: Progress) -> tuple[Levels, float]:
    """Each channel's RMS in each whole frame, and the least step between any two samples."""
    levels = np.empty((recording.channels, recording.length // frame), np.float32)
    size, step = BLOCK // frame, np.inf
    for first in range(0, levels.shape[1], size):
        last = min(first + size, levels.shape[1])
        block = np.ascontiguousarray(recording.read(first * frame, last * frame))
        step = min(step, _measure(block, frame, first, levels))
        progress(Stage.CHECKING, last / levels.shape[1])
    return levels, step


@kernel
def _measure(samples: Samples, frame: int, first: int, levels: Levels) -> float:
    """The level about the frame's trend, which an unplugged input's decaying offset has.

    Measured from its first sample, a constant frame has a level of exactly zero.
    """
    step = np.inf
    for index in range(len(samples) // frame):
        for channel in range(samples.shape[1]):
            origin = np.float64(samples[index * frame, channel])
            total = moment = squares = 0.0
            for t in range(index * frame, (index + 1) * frame):
                change = samples[t, channel] - origin
                total += change
                moment += change * (t - (index + 0.5) * frame + 0.5)
                squares += change * change
                step = min(step, abs(change)) if change else step
            squares -= total**2 / frame + 12 * moment**2 / (frame**3 - frame)
            levels[channel, first + index] = np.sqrt(max(squares, 0) / frame)
    return step
