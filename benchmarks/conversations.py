"""Long conversations between the corpus's talkers, in its measured rooms or a simulated one."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from simulation.arrays import RATE, Points, Responses, Signals
from simulation.conversation import Conversation, converse
from simulation.room import Layout, Room, image_source_responses, until_rt60

FULL_RATE = 48_000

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


def full_band(speech: Signals, rng: np.random.Generator) -> Signals:
    """At 48 kHz, with noise from 8 to 20 kHz that follows the envelope, 20 dB down."""
    speech = signal.resample_poly(speech, FULL_RATE // RATE, 1)
    smoothing = signal.windows.hann(FULL_RATE // 50)
    envelope = np.sqrt(np.abs(signal.fftconvolve(speech**2, smoothing, "same")))
    band = signal.butter(8, [8000, 20_000], "bandpass", fs=FULL_RATE, output="sos")
    highs = envelope * signal.sosfilt(band, rng.normal(size=len(speech)))
    return speech + 0.1 * speech.std() / highs.std() * highs
