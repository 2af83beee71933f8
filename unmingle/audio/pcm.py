"""Float samples as PCM values."""

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Samples


def full_scale(bits: int) -> int:
    """The PCM steps from 0 to 1. The highest sample is one step lower."""
    return 1 << (bits - 1)


def quantised(samples: Samples, gain: float, bits: int) -> NDArray[np.int32]:
    """The nearest PCM values, with no dither, so that silence stays silence. None may clip."""
    steps = np.multiply(samples, gain * full_scale(bits), dtype=np.float64)
    return np.asarray(np.rint(steps, out=steps), np.int32, order="C")
