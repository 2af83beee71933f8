"""The formats in which images are delivered, and what each can hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmingle.errors import InputError
from unmingle.recording import Samples

FormatName: TypeAlias = Literal["wav", "wav16", "wav24", "flac", "flac16", "flac24"]

_FLAC_CHANNELS = 8
_FLAC_RATE = 2**16 - 1
"""A FLAC frame's header holds a rate of up to so many Hz, or tens of Hz."""


@dataclass(frozen=True)
class Encoding:
    """How samples are stored."""

    suffix: str
    bits: int | None
    """Of a PCM sample. None for 32-bit float."""

    def check(self, rate: int, channels: int) -> None:
        """Raises InputError unless a file can have this rate and so many channels."""
        if self.suffix != "flac":
            return
        if channels > _FLAC_CHANNELS:
            raise InputError(
                "invalid_option",
                f"format: FLAC holds at most {_FLAC_CHANNELS} channels, and there are {channels}. "
                "Ask for WAV, or for one microphone.",
            )
        if rate > _FLAC_RATE and (rate % 10 or rate > 10 * _FLAC_RATE):
            raise InputError(
                "invalid_option", f"format: FLAC can't hold a rate of {rate} Hz. Ask for WAV."
            )


ENCODINGS: Mapping[FormatName, Encoding] = {
    "wav": Encoding("wav", None),
    "wav16": Encoding("wav", 16),
    "wav24": Encoding("wav", 24),
    "flac": Encoding("flac", 24),
    "flac16": Encoding("flac", 16),
    "flac24": Encoding("flac", 24),
}


def full_scale(bits: int) -> int:
    """The PCM steps from 0 to 1. The highest sample is one step lower."""
    return 1 << (bits - 1)


def quantised(samples: Samples, gain: float, bits: int) -> NDArray[np.int32]:
    """The nearest PCM values, with no dither, so that silence stays silence. None may clip."""
    steps = np.multiply(samples, gain * full_scale(bits), dtype=np.float64)
    return np.asarray(np.rint(steps, out=steps), np.int32, order="C")
