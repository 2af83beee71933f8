"""Whether the loudest sound in each frame is speech. training/talkers/detector.py trains this."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from unmingle.dsp.arrays import TINY, Spectra, power
from unmingle.dsp.inference import session
from unmingle.separation.talkers.directions import Values

WEIGHTS = Path(__file__).with_name("speech.onnx")

BANDS = 160
_LOWEST_BIN, _BINS_A_BAND = 8, 3
"""With a window of 128 ms, the bands reach from 60 to 3,800 Hz."""
_RANGE = 1e-6


def log_spectra(spectra: Spectra) -> Values:
    """(bands, frames), in bels over the mean of about two seconds."""
    powers = power(spectra[_LOWEST_BIN:]).sum(axis=1)
    powers = np.pad(powers, [(0, BANDS * _BINS_A_BAND), (0, 0)])[: BANDS * _BINS_A_BAND]
    bands = sum(powers[first::_BINS_A_BAND] for first in range(_BINS_A_BAND))
    level = ndimage.convolve1d(np.mean(bands, axis=0), np.full(31, 1 / 31))
    return np.asarray(np.log10(bands / (level + TINY) + _RANGE), np.float32)


def speech_chances(spectra: Spectra) -> Values:
    """(frames,), for spectra with the window and hop of `directions`."""
    chances: Values = session(WEIGHTS).run(None, {"spectra": log_spectra(spectra)[None]})[0][0]
    return chances
