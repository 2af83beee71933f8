"""Makes the recording in unmingle/example: three synthetic voices converse in a room with a fan.

    pip install piper-tts huggingface_hub pyroomacoustics scipy soundfile
    python -m examples.make_example

The voices are Piper's ljspeech, john and cori, which were trained on public-domain recordings.
Piper varies its delivery, so each run gives another take.
"""

from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy.signal import lfilter, resample_poly

from simulation.arrays import RATE, Signals
from simulation.room import Layout, Room, image_source_responses
from simulation.scene import images_of

FOLDER = Path(__file__).parents[1] / "unmingle" / "example"
PEAK = 0.7
STEP = 16  # Samples are multiples of this: 12 bits keep the four files small.
SNR_DB = 16

ROOM = Room(np.array([5.2, 4.1, 2.7]), absorption=0.4)  # An RT60 of 0.26 s, by Sabine's formula.
MICROPHONES = np.array([[2.45, 1.5, 1.2], [2.75, 1.5, 1.2]])
FAN = (4.7, 0.5, 0.6)

TALKERS = (
    ("en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", (1.6, 2.0, 1.3)),
    ("en/en_US/john/medium/en_US-john-medium.onnx", (2.6, 2.6, 1.4)),
    ("en/en_GB/cori/high/en_GB-cori-high.onnx", (3.5, 2.1, 1.3)),
)
"""Each one's voice and position in the room."""

SCRIPT = (
    (0, 0.6, "The ferry leaves at a quarter past nine, so we should pack the sandwiches tonight."),
    (1, -1.3, "Hang on, I thought we had agreed to take the train this time."),
    (2, 0.3, "The train takes four hours, and there is nothing to look at but tunnels."),
    (0, -1.8, "And it costs twice as much, don't forget that."),
    (1, 0.4, "All right, but if it rains again, I am sitting inside with the biscuits."),
    (2, -2.0, "Then I will bring the big blue umbrella, just in case."),
)
"""Who speaks, how many seconds after the last turn ends, and what they say."""


def speak(model: str, text: str) -> Signals:
    """Dry speech at unit power."""
    weights, config = (
        hf_hub_download("rhasspy/piper-voices", name) for name in (model, f"{model}.json")
    )
    voice = PiperVoice.load(weights, config)
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    speech = resample_poly(speech.astype(np.float64), RATE, voice.config.sample_rate)
    return speech / speech.std()


def record() -> tuple[Signals, Signals]:
    """Each talker as the microphones hear them, as (sources, samples, channels), and the fan."""
    turns, end = [], 0
    for talker, pause, text in SCRIPT:
        speech, start = speak(TALKERS[talker][0], text), end + round(pause * RATE)
        turns.append((talker, start, speech))
        end = start + len(speech)
    dry = np.zeros((len(TALKERS) + 1, end + RATE // 2))
    for talker, start, speech in turns:
        dry[talker, start : start + len(speech)] += speech
    dry[-1] = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=dry.shape[1]))
    positions = np.array([*(position for _, position in TALKERS), FAN])
    responses = image_source_responses(Layout(ROOM, MICROPHONES, positions), decay_db=60)
    *images, fan = images_of(dry, responses)
    return np.stack(images), fan * sum(images).std() / fan.std() * 10 ** (SNR_DB / -20)


def main() -> None:
    images, fan = record()
    gain = PEAK * 2**15 / np.abs(images.sum(axis=0) + fan).max()
    *rounded, noise = (
        STEP * np.round(each * gain / STEP).astype(np.int16) for each in (*images, fan)
    )
    tracks = {f"source_{number}": image for number, image in enumerate(rounded, 1)}
    for name, samples in {**tracks, "mixture": sum(rounded) + noise}.items():
        soundfile.write(FOLDER / f"{name}.flac", samples, RATE, compression_level=1)


if __name__ == "__main__":
    main()
