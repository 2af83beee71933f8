"""Who says what, and when: turns, interruptions and murmurs of assent, as dry speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from simulation.arrays import RATE, Signals
from unmingle.base.spans import Flags

FRAME = RATE // 100
"""The samples for which one flag says whether a talker speaks."""


@dataclass(frozen=True)
class Phrase:
    talker: int
    start: int
    speech: Signals
    """Dry, at about unit level."""


@dataclass(frozen=True)
class Manners:
    """How a group talks."""

    turn_seconds: float = 3.5
    """The median."""
    pause_seconds: float = 0.5
    """The mean."""
    interrupting: float = 0.3
    """The chance that a turn starts before the last one ends, and that someone murmurs in it."""


def speaking(speech: Signals) -> Flags:
    """The frames within 25 dB of loud speech, and the pauses under 0.3 s between them."""
    powers = np.square(speech[: len(speech) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    loud = np.pad(powers > 10**-2.5 * np.quantile(powers, 0.95), 30)
    return np.asarray(ndimage.binary_closing(loud, np.ones(30, bool))[30:-30])


def take_turns(
    rng: np.random.Generator,
    voices: Sequence[Signals],
    talkers: Sequence[int],
    shares: NDArray[np.float64],
    manners: Manners,
    samples: int,
) -> Iterator[Phrase]:
    """These talkers of one floor speak by their `shares`, and each has one whole turn at least."""
    odds = shares[list(talkers)] / shares[list(talkers)].sum()
    owed = list(rng.permutation(talkers))
    at, last = round(rng.uniform(0, 2 * manners.pause_seconds) * RATE), -1
    while at < samples:
        left = (samples - at) / RATE / (manners.turn_seconds + manners.pause_seconds)
        others = odds * (np.array(talkers) != last) + 1e-9
        overdue = owed and left < 1.5 * len(owed) + 1
        talker = last = owed[0] if overdue else rng.choice(talkers, p=others / others.sum())
        seconds = np.clip(manners.turn_seconds * rng.lognormal(0, 0.6), 0.7, 12)
        if talker in owed:
            owed.remove(talker)
            seconds = np.clip(seconds, 2.5, 2 * manners.turn_seconds)
        turn = Phrase(talker, at, phrase(rng, voices[talker], seconds))
        yield turn
        listener = rng.choice(talkers, p=odds)
        if listener != talker and seconds > 2 and rng.random() < manners.interrupting:
            murmur = rng.uniform(0.4, 0.9) * phrase(rng, voices[listener], rng.uniform(0.3, 0.9))
            yield Phrase(listener, at + round(rng.uniform(0.2, 0.7) * len(turn.speech)), murmur)
        if len(talkers) > 1 and rng.random() < manners.interrupting:
            gap = -min(rng.exponential(1.2), 0.6 * len(turn.speech) / RATE)
        else:
            gap = rng.exponential(manners.pause_seconds)
        at += len(turn.speech) + round(gap * RATE)


def phrase(rng: np.random.Generator, voice: Signals, seconds: float) -> Signals:
    """From sound to sound, at a speed of its own, so that a short reading never repeats exactly."""
    starts = FRAME * np.flatnonzero(speaking(voice))
    length = round(seconds * RATE)
    first = rng.choice(starts[starts <= max(starts[-1] - length, starts[0])])
    last = max(starts[starts <= first + length][-1], first + FRAME)
    piece = voice[first : last + FRAME] / voice.std()
    piece = signal.resample_poly(piece, 40, int(rng.integers(38, 43)))
    gain = 10 ** (rng.normal(0, 1.5) / 20)
    return np.asarray(gain * piece * signal.windows.tukey(len(piece), 2 * FRAME / len(piece)), "f4")
