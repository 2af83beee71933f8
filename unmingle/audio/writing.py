"""Writing an image to a file as its blocks arrive."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unmingle.audio.tracks import FileTrack
from unmingle.audio.wav import float_header


@contextmanager
def wav_track(path: Path, rate: int, channels: int, length: int) -> Iterator[FileTrack]:
    """A new 32-bit float WAV, to which exactly `length` samples must be appended.

    Its bytes depend on the samples alone. What was appended can be read back at once.
    """
    with path.open("x+b") as file:
        file.write(float_header(rate, channels, length))
        yield FileTrack(file, rate, channels)
