"""Whether the loudest sound in each frame is speech. training/talkers/detector.py trains this."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY, Spectra, total_power
from unmingle.dsp.inference import session
from unmingle.separation.talkers.directions import Values

WEIGHTS = Path(__file__).with_name("speech.onnx")

BANDS = 160
_LOWEST_BIN, _BINS_A_BAND = 8, 3
"""With a window of 128 ms, the bands reach from 60 to 3,800 Hz."""
_RANGE = 1e-6
_SPOKEN = 0.15
"""A recording is mainly speech if so much of its sound is sure to be."""


def relative_bels(powers: Values) -> Values:
    """(bands, frames) powers over the mean of the frames around them."""
    level = ndimage.convolve1d(np.mean(powers, axis=0), np.full(31, 1 / 31))
    return np.asarray(np.log10(powers / (level + TINY) + _RANGE), np.float32)


def log_spectra(spectra: Spectra) -> Values:
    """(bands, frames)"""
    powers = total_power(spectra[_LOWEST_BIN:])
    powers = np.pad(powers, [(0, BANDS * _BINS_A_BAND), (0, 0)])[: BANDS * _BINS_A_BAND]
    return relative_bels(np.sum([powers[n::_BINS_A_BAND] for n in range(_BINS_A_BAND)], axis=0))


def speech_chances(spectra: Spectra) -> Values:
    """(frames,), for spectra with the window and hop of `directions`."""
    chances: Values = session(WEIGHTS).run(None, {"spectra": log_spectra(spectra)[None]})[0][0]
    return chances


def sure(chances: Values) -> Flags:
    """Of speech, for some frames or cells in a row."""
    return np.asarray(ndimage.uniform_filter1d(chances, 5) > 0.7)


def mainly_speech(chances: Values, weights: Values) -> bool:
    """Both have a value for each frame, or for each cell."""
    return bool(weights @ sure(chances) >= _SPOKEN * weights.sum())
