"""Long conversations between the corpus's talkers, in its measured rooms or a simulated one."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from simulation.arrays import RATE, Points, Responses, Signals
from simulation.conversation import Conversation, Turn, converse
from simulation.hybrid import hybrid_responses
from simulation.room import Layout, Room, image_source_responses, until_rt60
from simulation.sources import read_dry
from simulation.turns import Manners, Phrase, take_turns
from unmingle.base.recording import Samples

FULL_RATE = 48_000
LEVEL = 0.03
"""Of a talker in a meeting."""
_SNR_DB = 25
_FEW = 5

_ROOM = Room.with_rt60(np.array([6, 4.5, 2.7]), 0.3)
_MICROPHONES = np.array([[2.85, 2, 1.2], [3.15, 2, 1.2]])
POSITIONS = np.array([[1.9, 2.5, 1.3], [2.9, 3.3, 1.4], [4.0, 2.8, 1.3]])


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


def simulated_room(positions: Points = POSITIONS, rate: int = RATE) -> Responses:
    """Responses at two microphones 30 cm apart, with 300 ms of reverberation."""
    responses = image_source_responses(Layout(_ROOM, _MICROPHONES, positions), rate)
    return until_rt60(responses, _ROOM.rt60, rate)


def full_band_conversation(corpus: Path, seconds: float) -> Conversation:
    """Three talkers in a simulated room, at 48 kHz, with sound up to 20 kHz."""
    rng = np.random.default_rng(0)
    voices = [[full_band(each, rng) for each in voice] for voice in voices_in(corpus)[:3]]
    return converse(voices, simulated_room(rate=FULL_RATE), seconds, FULL_RATE)


def full_band(speech: Signals, rng: np.random.Generator, rate: int = FULL_RATE) -> Signals:
    """At this rate, with noise from 8 to 20 kHz that follows the envelope, 20 dB down."""
    if rate == RATE:
        return speech
    speech = signal.resample_poly(speech, rate, RATE)
    smoothing = signal.windows.hann(rate // 50)
    envelope = np.sqrt(np.abs(signal.fftconvolve(speech**2, smoothing, "same")))
    band = signal.butter(8, [8000, 20_000], "bandpass", fs=rate, output="sos")
    highs = envelope * signal.sosfilt(band, rng.normal(size=len(speech)))
    return speech + 0.1 * speech.std() / highs.std() * highs


@dataclass(frozen=True)
class Noisy(Conversation):
    """Its images are without the microphones' hiss."""

    def read(self, start: int, stop: int) -> Samples:
        hiss = np.random.default_rng(start).standard_normal((stop - start, self.channels), "f4")
        return super().read(start, stop) + LEVEL * 10 ** (_SNR_DB / -20) * hiss


def meeting(
    corpus: Path,
    seconds: int,
    talkers: int,
    microphones: int,
    rate: int = RATE,
    radius: float = 0.045,
) -> Noisy:
    """Held-out readers take turns around a ring of microphones of this radius in metres.

    Of more than a few talkers, the first speaks once. Only image sources reach above 8 kHz.
    """

    def ring(count: int, radius: float, height: float) -> Points:
        angles = 2 * np.pi * (np.arange(count) + 0.1) / count
        return [3.4, 2.9, height] + radius * np.c_[np.cos(angles), np.sin(angles), 0 * angles]

    rng, room = np.random.default_rng(0), Room.with_rt60(np.array([7, 6, 2.8]), 0.4)
    layout = Layout(room, ring(microphones, radius, 0.8), ring(talkers, 1.7, 1.2))
    if rate == RATE:
        responses = hybrid_responses(rng, layout).astype(np.float32)
    else:
        responses = until_rt60(image_source_responses(layout, rate), room.rt60, rate).astype("f4")
    responses *= LEVEL / np.linalg.norm(responses, axis=1).mean(axis=1)[:, None, None]
    readers = sorted(corpus.glob("training/*.flac"))[::5][:talkers]
    voices, shares = [read_dry(each) for each in readers], rng.uniform(1, 4, talkers)
    phrases = list(take_turns(rng, voices, range(talkers), shares, Manners(), seconds * RATE))
    rare = [each for each in phrases if each.talker == 0]
    once = next((each for each in rare[len(rare) // 2 :] if len(each.speech) > 3 * RATE), None)

    def heard(phrase: Phrase) -> Turn:
        speech = full_band(phrase.speech, rng, rate).astype(np.float32)
        sound = signal.fftconvolve(speech[:, None], responses[phrase.talker], axes=0)
        return Turn(phrase.talker, phrase.start * rate // RATE, sound)

    turns = [heard(each) for each in phrases if each.talker or each is once or talkers <= _FEW]
    return Noisy(turns, talkers, rate, microphones, seconds * rate)
