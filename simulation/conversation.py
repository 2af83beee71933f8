"""Long recordings of talkers who take turns and often overlap, made a stretch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import signal

from simulation.arrays import RATE, Responses, Signals
from unmingle.base.recording import Samples


@dataclass(frozen=True)
class Turn:
    talker: int
    start: int
    sound: Samples
    """(samples, channels), as the microphones hear it."""


@dataclass(frozen=True)
class Conversation:
    """A `Recording` that knows its true images."""

    turns: Sequence[Turn]
    talkers: int
    rate: int
    channels: int
    length: int

    def images(self, start: int, stop: int) -> Samples:
        """(talkers, samples, channels)"""
        images = np.zeros((self.talkers, stop - start, self.channels), np.float32)
        for turn in self.turns:
            first, last = max(start, turn.start), min(stop, turn.start + len(turn.sound))
            if first < last:
                sound = turn.sound[first - turn.start : last - turn.start]
                images[turn.talker, first - start : last - start] += sound
        return images

    def read(self, start: int, stop: int) -> Samples:
        return np.asarray(self.images(start, stop).sum(axis=0))

    def without(self, talker: int, start_seconds: float, stop_seconds: float) -> Self:
        """The same with a talker away for a while."""
        start, stop = start_seconds * self.rate, stop_seconds * self.rate
        turns = [t for t in self.turns if t.talker != talker or not start <= t.start < stop]
        return replace(self, turns=turns)

    def until(self, seconds: float, other: Self) -> Self:
        """This one's turns that start before then, and the other's after."""
        turns = [turn for turn in self.turns if turn.start < seconds * self.rate]
        turns += [turn for turn in other.turns if turn.start >= seconds * self.rate]
        return replace(self, turns=turns)


def converse(
    voices: Sequence[Sequence[Signals]],
    responses: Responses | Sequence[Signals],
    seconds: float,
    rate: int = RATE,
    seed: int = 0,
) -> Conversation:
    """Each talker says a random one of their utterances, pauses for 1 to 10 s, and so on."""
    rng, length, turns = np.random.default_rng(seed), round(seconds * rate), []
    for talker, (utterances, response) in enumerate(zip(voices, responses, strict=True)):
        sounds = [signal.fftconvolve(each[:, None], response, axes=0) for each in utterances]
        gain = 0.03 / np.concatenate(sounds).std()
        sounds = [(gain * each).astype(np.float32) for each in sounds]
        start = round(rng.uniform(0, 3) * rate)
        while start < length:
            choice = int(rng.integers(len(sounds)))
            turns.append(Turn(talker, start, sounds[choice]))
            start += len(utterances[choice]) + round(rng.uniform(1, 10) * rate)
    return Conversation(turns, len(voices), rate, responses[0].shape[1], length)
