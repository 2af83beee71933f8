"""Writing an image to a file as its blocks arrive. A file's bytes depend on its samples alone."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile

from unmingle.audio.pcm import quantised
from unmingle.audio.tracks import FileTrack
from unmingle.audio.wav import float_header, pcm_header
from unmingle.base.recording import Samples
from unmingle.schema.encodings import Encoding

Append: TypeAlias = Callable[[Samples], None]

_NO_LOUDSPEAKERS = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x0"
"""The tag of RFC 9639 without which a player takes microphone 4 for the subwoofer's channel."""
_STAND_IN = "comment=".ljust(len(_NO_LOUDSPEAKERS), "-")


@contextmanager
def wav_track(path: Path, rate: int, channels: int, length: int) -> Iterator[FileTrack]:
    """A new 32-bit float WAV, to which exactly `length` samples must be appended.

    What was appended can be read back at once.
    """
    with path.open("x+b") as file:
        file.write(float_header(rate, channels, length))
        yield FileTrack(file, rate, channels)


def encoder(
    path: Path, encoding: Encoding, gain: float, rate: int, channels: int, length: int
) -> AbstractContextManager[Append]:
    """A new file, to which exactly `length` samples must be appended. Only PCM takes the gain."""
    if encoding.bits is None:
        return _float_wav(path, rate, channels, length)
    if encoding.suffix == "flac":
        return _flac(path, encoding.bits, gain, rate, channels)
    return _pcm_wav(path, encoding.bits, gain, rate, channels, length)


@contextmanager
def _float_wav(path: Path, rate: int, channels: int, length: int) -> Iterator[Append]:
    with wav_track(path, rate, channels, length) as track:
        yield track.append


@contextmanager
def _pcm_wav(
    path: Path, bits: int, gain: float, rate: int, channels: int, length: int
) -> Iterator[Append]:
    low_bytes = np.dtype({"names": ["low"], "formats": [f"V{bits // 8}"], "itemsize": 4})
    with path.open("xb") as file:

        def append(block: Samples) -> None:
            steps = quantised(block, gain, bits).astype("<i4", copy=False)
            file.write(steps.view(low_bytes)["low"].tobytes())

        file.write(pcm_header(rate, channels, length, bits))
        yield append
        file.write(bytes(file.tell() % 2))  # Chunks are padded to an even size.


@contextmanager
def _flac(path: Path, bits: int, gain: float, rate: int, channels: int) -> Iterator[Append]:
    with PatientFile(io.FileIO(path, "x")) as file:
        with soundfile.SoundFile(file, "w", rate, channels, f"PCM_{bits}", format="FLAC") as sound:
            if channels > 2:  # libsndfile writes only its own tags, so one is written over.
                sound.comment = _STAND_IN.removeprefix("comment=")

            def append(block: Samples) -> None:
                sound.write(quantised(block, gain, bits) << (32 - bits))
                file.check()

            yield append
        file.check()
    with path.open("r+b") as written:
        head = written.read(1024).replace(_STAND_IN.encode(), _NO_LOUDSPEAKERS.encode(), 1)
        written.seek(0)
        written.write(head)


class PatientFile(io.BufferedWriter):
    """Keeps a write's error for later, as a C library would lose it, or hide a full disk."""

    _error: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            super().write(data)
            self.flush()
        except OSError as error:
            self._error = error
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return offset if self._error else super().seek(offset, whence)

    def check(self) -> None:
        if self._error:
            raise self._error
