"""Float samples as PCM values."""

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Samples


def full_scale(bits: int) -> int:
    """The PCM steps from 0 to 1. The highest sample is one step lower."""
    return 1 << (bits - 1)


def quantised(samples: Samples, gain: float, bits: int) -> NDArray[np.int32]:
    """The nearest PCM values, with no dither, so that silence stays silence."""
    steps = np.multiply(samples, gain * full_scale(bits), dtype=np.float64)
    np.clip(steps, -full_scale(bits), full_scale(bits) - 1, out=steps)
    return np.asarray(np.rint(steps, out=steps), np.int32, order="C")


def pcm_bytes(samples: Samples, gain: float, bits: int) -> bytes:
    """As a WAV holds them, in which samples of 8 bits have no sign."""
    steps = quantised(samples, gain, bits).astype("<i4", copy=False)
    steps += 128 * (bits == 8)
    low_bytes = np.dtype({"names": ["low"], "formats": [f"V{bits // 8}"], "itemsize": 4})
    return steps.view(low_bytes)["low"].tobytes()
