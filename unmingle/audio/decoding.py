"""From a file's bytes to blocks of samples. The format is told by content, never by name."""

import bisect
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import soundfile

from unmingle.audio import wav
from unmingle.audio.content import check_finite
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.refusals import truncated, undecodable
from unmingle.audio.streams import Span
from unmingle.audio.tracks import BLOCK
from unmingle.errors import InputError
from unmingle.recording import Samples

_MAX_FLAC_LENGTH = 2**36


def read_header(file: AudioFile) -> Header:
    """The file's shape, without decoding it. Rewinds the stream. Raises InputError."""
    with _opened(file) as (sound, _):
        rate, channels, length = sound.samplerate, sound.channels, sound.frames
    if length > _MAX_FLAC_LENGTH:  # A FLAC that was written to a pipe states no length.
        length = bisect.bisect(range(_MAX_FLAC_LENGTH), False, key=lambda at: _lacks(file, at))
    file.stream.seek(0)
    return Header(file.name, rate, channels, length)


def decode(file: AudioFile, header: Header) -> Iterator[Samples]:
    """Consecutive finite blocks, (samples, channels). Raises InputError.

    They never run past the header's length, so limits that hold for the header hold for them.
    """
    with _opened(file) as (sound, span):
        done = 0
        while done < header.length:
            try:
                block = sound.read(min(BLOCK, header.length - done), "float32", always_2d=True)
            except soundfile.LibsndfileError:
                if not span.exhausted:
                    raise
                raise truncated(file.name, header.length, sound.tell()) from None
            if len(block) == 0:
                raise truncated(file.name, header.length, done)
            check_finite(block, file.name, done)
            done += len(block)
            yield block


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read of a seekable file, which fails near a FLAC's cut end."""

    def seekable(self) -> bool:
        return False


@contextmanager
def _opened(file: AudioFile) -> Iterator[tuple[_Sequential, Span]]:
    span, settings = _locate(file)
    try:
        with _Sequential(span, **settings) as sound:
            yield sound, span
    except soundfile.LibsndfileError as error:
        reason = error.error_string.removeprefix("Error : ").rstrip(".")
        raise undecodable(file.name, f"it is damaged or oddly encoded ({reason})") from None
    finally:
        span.raise_failure()


def _locate(file: AudioFile) -> tuple[Span, dict[str, Any]]:
    """The bytes to give libsndfile, and what it must be told about them."""
    stream = file.stream
    end = stream.seek(0, io.SEEK_END)
    origin = _id3_size(stream)
    stream.seek(origin)
    signature = stream.read(4)
    if signature in wav.SIGNATURES:
        layout = wav.read_layout(stream, file.name, origin)
        if layout.subtype is not None:
            return Span(stream, layout.start, layout.stop), {
                "format": "RAW",
                "subtype": layout.subtype,
                "endian": layout.endian,
                "samplerate": layout.rate,
                "channels": layout.channels,
            }
    elif signature != b"fLaC":
        raise undecodable(file.name, "it is not a WAV or FLAC file" if end else "it is empty")
    return Span(stream, origin, end), {}


def _id3_size(stream: BinaryIO) -> int:
    """The bytes taken by the tag that some taggers put in front of any audio file."""
    stream.seek(0)
    head = stream.read(10)
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))


def _lacks(file: AudioFile, sample: int) -> bool:
    """Whether the file ends before this sample. A failed seek spoils a decoder, so each is new."""
    try:
        with _opened(file) as (sound, _):
            sound.seek(sample)
    except InputError:
        return True
    return False
