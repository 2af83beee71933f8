"""Makes the recording in unmingle/example: three synthetic voices in a simulated room.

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
from scipy.signal import resample_poly

from simulation.arrays import RATE, Signals
from simulation.room import Layout, Room, image_source_responses
from simulation.scene import images_of

FOLDER = Path(__file__).parents[1] / "unmingle" / "example"
PEAK = 0.7
STEP = 8  # Samples are multiples of this: 13 bits keep the four files under 1 MB.

ROOM = Room(np.array([5.2, 4.1, 2.7]), absorption=0.5)  # An RT60 of 0.2 s, by Sabine's formula.
MICROPHONES = np.array([[2.3, 1.5, 1.2], [2.8, 1.5, 1.2]])

TALKERS = (
    (
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        (1.5, 2.1, 1.3),
        "The ferry leaves at a quarter past nine, so we should pack the sandwiches tonight "
        "and put the big blue umbrella by the door, in case it rains again.",
    ),
    (
        "en/en_US/john/medium/en_US-john-medium.onnx",
        (2.6, 2.7, 1.4),
        "My neighbour keeps eleven bees in a jam jar, or so he says, "
        "and every morning he counts them twice before his coffee.",
    ),
    (
        "en/en_GB/cori/high/en_GB-cori-high.onnx",
        (3.6, 2.0, 1.3),
        "Fold the flour in gently, add the zest of two lemons, "
        "and whatever you do, don't open the oven until the whole kitchen smells of warm cake.",
    ),
)
"""Each talker's voice, position in the room, and words."""


def speak(model: str, text: str) -> Signals:
    """Dry speech at unit power."""
    weights, config = (
        hf_hub_download("rhasspy/piper-voices", name) for name in (model, f"{model}.json")
    )
    voice = PiperVoice.load(weights, config)
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    speech = resample_poly(speech.astype(np.float64), RATE, voice.config.sample_rate)
    return speech / speech.std()


def record() -> Signals:
    """Each talker as the microphones hear them, as (sources, samples, channels)."""
    voices = [speak(model, text) for model, _, text in TALKERS]
    positions = np.array([position for _, position, _ in TALKERS])
    responses = image_source_responses(Layout(ROOM, MICROPHONES, positions), decay_db=60)
    samples = max(map(len, voices)) + responses.shape[1]
    return images_of(
        np.stack([np.pad(each, (0, samples - len(each))) for each in voices]), responses
    )


def main() -> None:
    images = record()
    gain = PEAK * 2**15 / np.abs(images.sum(axis=0)).max()
    # Rounding before mixing makes the files sum to the mixture exactly.
    rounded = STEP * np.round(images * gain / STEP).astype(np.int16)
    tracks = {f"source_{number}": image for number, image in enumerate(rounded, 1)}
    tracks["mixture"] = rounded.sum(axis=0, dtype=np.int16)
    for name, samples in tracks.items():
        soundfile.write(FOLDER / f"{name}.flac", samples, RATE, compression_level=1)


if __name__ == "__main__":
    main()
