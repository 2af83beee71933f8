"""Writing an image to a file as its blocks arrive. A file's bytes depend on its samples alone."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile

from unmingle.audio.pcm import pcm_bytes, quantised
from unmingle.audio.tracks import FileTrack
from unmingle.audio.wav import Chunk, float_header, pcm_header
from unmingle.base.recording import Samples
from unmingle.schema.encodings import Encoding

Append: TypeAlias = Callable[[Samples], None]

_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_BITS |= {"FLOAT": 32, "DOUBLE": 64}
_NO_LOUDSPEAKERS = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x0"
"""The tag of RFC 9639 without which a player takes microphone 4 for the subwoofer's channel."""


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
    subtype = f"PCM_{encoding.bits}" if encoding.bits else "FLOAT"
    if encoding.suffix == "flac":
        return sndfile_encoder(path, "FLAC", subtype, gain, rate, channels, {})
    return wav_encoder(path, subtype, gain, rate, channels, length)


@contextmanager
def wav_encoder(
    path: Path,
    subtype: str,
    gain: float,
    rate: int,
    channels: int,
    length: int,
    chunks: Sequence[Chunk] = (),
) -> Iterator[Append]:
    """The `subtype` is libsndfile's name for PCM or floats."""
    bits, is_pcm = _BITS[subtype], subtype.startswith("PCM")
    with path.open("xb") as file:

        def append(block: Samples) -> None:
            file.write(
                pcm_bytes(block, gain, bits)
                if is_pcm
                else np.ascontiguousarray(block, f"<f{bits // 8}").data
            )

        file.write((pcm_header if is_pcm else float_header)(rate, channels, length, bits, chunks))
        yield append
        file.write(bytes(file.tell() % 2))  # Chunks are padded to an even size.


@contextmanager
def sndfile_encoder(
    path: Path,
    container: str,
    subtype: str,
    gain: float,
    rate: int,
    channels: int,
    tags: Mapping[str, str],
) -> Iterator[Append]:
    bits, is_pcm = _BITS[subtype], subtype.startswith("PCM")
    masked = container == "FLAC" and channels > 2
    if masked:  # libsndfile writes only its own tags, so an unused one is written over.
        spare = next((each for each in ("comment", "genre") if each not in tags), "license")
        stand_in = f"{spare}=".ljust(len(_NO_LOUDSPEAKERS), "-")
        tags = {**tags, spare: stand_in.partition("=")[2]}
    with PatientFile(io.FileIO(path, "x")) as file:
        with soundfile.SoundFile(file, "w", rate, channels, subtype, format=container) as sound:
            for name, text in tags.items():
                setattr(sound, name, text)

            def append(block: Samples) -> None:
                sound.write(quantised(block, gain, bits) << (32 - bits) if is_pcm else block)
                file.check()

            yield append
        file.check()
    if masked:
        with path.open("r+b") as written:
            head = written.read(2**16).replace(stand_in.encode(), _NO_LOUDSPEAKERS.encode(), 1)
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
