"""What the voice of each moment is like. training/talkers/embedder.py trains the network.

Its embeddings add up: the sum over one person's moments points in a direction of their own, and
moments with no voice add little. They are compared within a recording, and never stored.
"""

from functools import cache
from pathlib import Path

import numpy as np

from unmingle.dsp.arrays import Spectra, total_power
from unmingle.dsp.inference import session
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.separation.talkers.directions import CELL, Values
from unmingle.separation.talkers.speech import relative_bels

WEIGHTS = Path(__file__).with_name("voices.onnx")

BANDS = 96
_LOW_HZ, _TOP_HZ = 60, 7600
_MEL_CORNER_HZ = 700


def halved(stft: Stft) -> Stft:
    """The network's STFT, from that of `directions`. Four of its frames make a cell."""
    return Stft(stft.rate, stft.window // 2, stft.hop // 2)


def log_mel_spectra(spectra: Spectra, stft: Stft) -> Values:
    """(bands, frames), of all channels together."""
    filters = _mel_filters(stft)
    return relative_bels(filters @ total_power(spectra[: filters.shape[1]]))


def embeddings(audio: Normalised, stft: Stft, cells: slice) -> Values:
    """(cells, dimensions), for the cells that this STFT of `directions` has."""
    stft = halved(stft)
    frames = range(2 * CELL * cells.start, 2 * CELL * cells.stop)
    spectra = stft.read(audio, frames, _mel_filters(stft).shape[1])
    inputs = {"spectra": log_mel_spectra(spectra, stft)[None]}
    return np.asarray(session(WEIGHTS).run(None, inputs)[0][0].T)


@cache
def _mel_filters(stft: Stft) -> Values:
    """(bands, bins): triangles of unit area. Those above the recording's band are empty."""
    mels = np.log1p(stft.frequencies[stft.frequencies < _TOP_HZ] / _MEL_CORNER_HZ)
    ends = np.log1p(np.array([_LOW_HZ, _TOP_HZ]) / _MEL_CORNER_HZ)
    centres, step = np.linspace(ends[0], ends[1], BANDS + 2, retstep=True)
    filters = np.maximum(1 - np.abs(mels - centres[1:-1, None]) / step, 0)
    return np.asarray(filters / filters.sum(axis=1, keepdims=True).clip(1), np.float32)
