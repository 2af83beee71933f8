"""Recordings for tests, as arrays and as files."""

import io

import numpy as np
import soundfile

from unmingle.audio.files import AudioFile

RATE = 8000


def true_images(length=16001, gains=(0.25, 1, 0.5)):
    """Three panned noises that mostly take turns, on a 16-bit grid: (sources, samples, 2)."""
    random = np.random.default_rng(0)
    turns = (np.arange(length) // 1500 % 3 == np.arange(3)[:, None]) + 0.02
    sources = 0.1 * np.array(gains)[:, None] * turns * random.standard_normal((3, length))
    angles = np.radians([10, 45, 80])
    columns = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return (np.round(sources[:, :, None] * columns[:, None] * 2**15) / 2**15).astype(np.float32)


def as_file(samples, name="take.wav", rate=RATE, format="WAV", subtype="FLOAT"):
    stream = io.BytesIO()
    soundfile.write(stream, samples, rate, subtype, format=format)
    return AudioFile(name, stream)
