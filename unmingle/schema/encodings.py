"""The formats in which images are delivered, and what each can hold."""

from collections.abc import Mapping
from dataclasses import dataclass

from unmingle.base.errors import InputError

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


ENCODINGS: Mapping[str, Encoding] = {
    "wav": Encoding("wav", None),
    "wav16": Encoding("wav", 16),
    "wav24": Encoding("wav", 24),
    "flac": Encoding("flac", 24),
    "flac16": Encoding("flac", 16),
    "flac24": Encoding("flac", 24),
}
