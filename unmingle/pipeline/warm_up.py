"""Loads the compiled kernels, so that a worker's first job doesn't wait for them."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from unmingle.audio.files import AudioFile
from unmingle.audio.wav import float_header
from unmingle.base.recording import Samples
from unmingle.pipeline.files import separate_files
from unmingle.schema.limits import Limits
from unmingle.schema.options import Options


def warm_up() -> None:
    """Separate and score half a second of made-up sound."""
    rate, length = 8000, 4000
    random = np.random.default_rng(0)
    sources = random.laplace(size=(3, length, 1))
    images = (sources * np.array([[[1, 0.2]], [[0.7, 0.7]], [[0.2, 1]]])).astype("<f4")

    def as_file(samples: Samples) -> AudioFile:
        return AudioFile("warm-up", io.BytesIO(float_header(rate, 2, length) + samples.tobytes()))

    audio, references = [as_file(images.sum(axis=0))], [as_file(image) for image in images]
    with TemporaryDirectory() as folder:
        separate_files(audio, references, Options(sources=3), Path(folder), limits=Limits())
