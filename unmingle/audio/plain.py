"""The formats that libsndfile reads. Their lengths are known before they are decoded."""

import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import soundfile

from unmingle.audio import wav
from unmingle.audio.containers import untagged
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.refusals import truncated, undecodable
from unmingle.audio.streams import Span
from unmingle.audio.tracks import BLOCK
from unmingle.errors import InputError
from unmingle.recording import Samples

_MAX_FLAC_LENGTH = 2**36
_LOSSLESS = ("PCM", "FLOAT", "DOUBLE", "DWVW")


def read_header(file: AudioFile) -> Header:
    with _opened(file) as (sound, _):
        rate, channels, length = sound.samplerate, sound.channels, sound.frames
        lossy = not sound.subtype.startswith(_LOSSLESS)
    if length > _MAX_FLAC_LENGTH:  # A FLAC that was written to a pipe states no length.
        length = bisect.bisect(range(_MAX_FLAC_LENGTH), False, key=lambda at: _lacks(file, at))
    return Header(file.name, rate, channels, length, lossy=lossy)


def decode(file: AudioFile, header: Header) -> Iterator[Samples]:
    """Blocks that add up to the header's length."""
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
    origin, end = untagged(stream)
    stream.seek(origin)
    if stream.read(4) in wav.SIGNATURES:
        layout = wav.read_layout(stream, file.name, origin)
        if layout.subtype is not None:
            return Span(stream, layout.start, layout.stop), {
                "format": "RAW",
                "subtype": layout.subtype,
                "endian": layout.endian,
                "samplerate": layout.rate,
                "channels": layout.channels,
            }
    return Span(stream, origin, end), {}


def _lacks(file: AudioFile, sample: int) -> bool:
    """Whether the file ends before this sample. A failed seek spoils a decoder, so each is new."""
    try:
        with _opened(file) as (sound, _):
            sound.seek(sample)
    except InputError:
        return True
    return False
