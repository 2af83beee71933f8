"""Refuses a recording whose samples hold nothing to tell sources apart by."""

import numpy as np

from unmingle.base.errors import InputError
from unmingle.base.recording import Recording, blocks
from unmingle.dsp.normalisation import Normalised

_STEP = 2.0**-15
_ROUNDING = 0.4 * _STEP**2
"""In a quiet recording, rounding to 16 bits passes for a second signal: with dither, it has the
power of a quarter of a squared step."""


def check_separable(audio: Normalised) -> None:
    """Raises InputError if it is silent, or if its channels all carry the same signal."""
    *_, second, first = audio.eigenvalues
    if first <= 0:
        raise InputError(
            "silent_input", "The recording is silent. Check that the right file was exported."
        )
    if audio.rank == 1 or (second < _ROUNDING and _has_16_bits(audio.recording)):
        raise one_signal()


def one_signal(cause: str = "the others are silent, or copies of it") -> InputError:
    return InputError(
        "no_spatial_information",
        f"The channels carry only one signal: {cause}. "
        "Give a recording from at least two microphones that are on at the same time.",
    )


def _has_16_bits(recording: Recording) -> bool:
    return not any(np.fmod(block, _STEP).any() for block, _ in blocks(recording))
