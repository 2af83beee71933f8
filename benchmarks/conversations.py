"""Long recordings of talkers who take turns and often overlap, made a stretch at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal

from benchmarks.development import RATE, Signals, simulate
from unmingle.base.recording import Samples

FULL_RATE = 48_000

_ROOM = np.array([6, 4.5, 2.7])
_MICROPHONES = np.array([[2.85, 2, 1.2], [3.15, 2, 1.2]])
SEATS = np.array([[1.9, 2.5, 1.3], [2.9, 3.3, 1.4], [4.0, 2.8, 1.3]])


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
        return self.images(start, stop).sum(axis=0)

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
    responses: Sequence[Signals],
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
            choice = rng.integers(len(sounds))
            turns.append(Turn(talker, start, sounds[choice]))
            start += len(utterances[choice]) + round(rng.uniform(1, 10) * rate)
    return Conversation(turns, len(voices), rate, responses[0].shape[1], length)


def voices_in(corpus: Path) -> list[list[Signals]]:
    """The utterances of each reader in the corpus's `talkers`."""
    readers = defaultdict(list)
    for path in sorted(corpus.glob("talkers/*.flac")):
        readers[path.name.partition("-")[0]].append(soundfile.read(path)[0])
    return list(readers.values())


def conversation(corpus: Path, seconds: float, room: str = "mird360") -> Conversation:
    """Three talkers in one of the corpus's measured rooms, at 16 kHz."""
    responses = [soundfile.read(corpus / f"rooms/{room}/position_{n}.flac")[0] for n in (1, 3, 4)]
    return converse(voices_in(corpus)[:3], responses, seconds)


def simulated_room(seats: NDArray[np.float64] = SEATS, rate: int = RATE) -> Signals:
    """Responses at two microphones 30 cm apart, with 300 ms of reverberation."""
    return simulate(_ROOM, 0.3, _MICROPHONES, seats, rate)


def full_band_conversation(corpus: Path, seconds: float) -> Conversation:
    """Three talkers in a simulated room, at 48 kHz, with sound up to 20 kHz."""
    rng = np.random.default_rng(0)
    voices = [[full_band(each, rng) for each in voice] for voice in voices_in(corpus)[:3]]
    return converse(voices, simulated_room(rate=FULL_RATE), seconds, FULL_RATE)


def full_band(speech: Signals, rng: np.random.Generator) -> Signals:
    """At 48 kHz, with noise from 8 to 20 kHz that follows the envelope, 20 dB down."""
    speech = signal.resample_poly(speech, FULL_RATE // RATE, 1)
    smoothing = signal.windows.hann(FULL_RATE // 50)
    envelope = np.sqrt(np.abs(signal.fftconvolve(speech**2, smoothing, "same")))
    band = signal.butter(8, [8000, 20_000], "bandpass", fs=FULL_RATE, output="sos")
    highs = envelope * signal.sosfilt(band, rng.normal(size=len(speech)))
    return speech + 0.1 * speech.std() / highs.std() * highs
