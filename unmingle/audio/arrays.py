"""From what a Python caller passes to the samples that a file with the same content would give."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmingle.base.errors import InputError
from unmingle.base.recording import Samples


def as_samples(audio: ArrayLike, name: str) -> Samples:
    """`audio` as finite (samples, channels). Raises InputError.

    Integers of 8, 16 and 32 bits are PCM, and their full scale becomes 1. Wider ones, as a list of
    Python's integers gives, have no full scale and keep their values.
    """
    try:
        array = np.asarray(audio)
    except ValueError:
        raise InputError("invalid_shape", f"The rows of {name} differ in length.") from None
    if array.dtype.kind not in "fiu":
        raise InputError(
            "invalid_samples", f"Give {name} as an array of real numbers, not of {array.dtype}."
        )
    if array.ndim not in (1, 2):
        raise InputError(
            "invalid_shape", f"Give {name} as (samples, channels), not as {array.shape}."
        )
    if array.ndim == 1:
        array = array[:, None]
    if 0 < len(array) < array.shape[1]:
        raise InputError(
            "invalid_shape",
            f"The shape of {name} is {array.shape}, which looks like (channels, samples). "
            "Transpose it to (samples, channels).",
        )

    samples = full_scale(array)
    check_finite(samples, name)
    return samples


def check_finite(block: Samples, name: str, start: int = 0) -> None:
    """Refuse a block, which begins at sample `start` of `name`, if it holds a NaN or infinity."""
    finite = np.isfinite(block)
    if not finite.all():
        sample, channel = np.unravel_index(np.argmin(finite), finite.shape)
        raise InputError(
            "invalid_samples",
            f"Sample {start + sample} of channel {channel + 1} in {name} is "
            f"{block[sample, channel]}. Every sample must be a finite 32-bit number.",
        )


def full_scale(array: NDArray[Any]) -> Samples:
    """As 32-bit floats, in which the full scale of PCM is 1."""
    if array.dtype == np.float32:
        return np.ascontiguousarray(array)
    with np.errstate(over="ignore"):
        samples = np.ascontiguousarray(array, np.float32)
    if array.dtype.kind != "f" and array.itemsize <= 4:
        samples /= 2 ** (8 * array.itemsize - 1)
        if array.dtype.kind == "u":
            samples -= 1
    return samples
