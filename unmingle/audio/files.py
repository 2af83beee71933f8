"""A file as it was given, and what its header says."""

from dataclasses import dataclass
from typing import BinaryIO

from unmingle.errors import Notice


@dataclass(frozen=True)
class AudioFile:
    """A seekable binary stream. The name is the user's label: never a path, nor a format's sign."""

    name: str
    stream: BinaryIO


@dataclass(frozen=True)
class Header:
    """What is known of some audio before its samples are read."""

    name: str
    rate: int
    channels: int
    length: int
    """Samples in each channel."""
    exact: bool = True
    """If not, the length is what is known so far, and only decoding will tell the true one."""
    lossy: bool = False
    warnings: tuple[Notice, ...] = ()
