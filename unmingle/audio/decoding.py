"""From a file's bytes to blocks of samples. The format is told by content, never by name."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from unmingle.audio.arrays import check_finite
from unmingle.audio.blocks import Block
from unmingle.audio.compressed import Compressed
from unmingle.audio.containers import Part, parts
from unmingle.audio.files import AudioFile, Header, Report
from unmingle.audio.framing import last_stream
from unmingle.audio.plain import Plain
from unmingle.audio.refusals import truncated, undecodable
from unmingle.base.errors import InputError

FORMATS = (
    *("wav", "w64", "flac", "aiff", "caf", "au", "sph", "voc", "wv", "tta", "ape"),
    *("mp3", "mp2", "m4a", "aac", "ogg", "opus", "wma", "ac3", "eac3", "dts", "amr"),
    *("webm", "mp4", "mov", "mkv", "avi", "ts", "mpg", "mxf", "flv", "wmv", "3gp"),
)
"""The best known of what is read, by the usual endings of the files' names."""

Reader: TypeAlias = Plain | Compressed

_GLANCE_PARTS, _GLANCE_BYTES = 4, 2**20
_MAX_UNREADABLE_PARTS, _MAX_STREAMS = 16, 100


def read_header(file: AudioFile) -> Header:
    """The file's shape, in a time that its length hardly changes. Rewinds the stream.

    Raises InputError.
    """
    readers = itertools.islice(open_parts(file, Report(), _GLANCE_BYTES), _GLANCE_PARTS)
    headers = [reader.header() for reader in readers]
    file.stream.seek(0)
    rate = max(each.rate for each in headers)
    return Header(
        file.name,
        rate,
        max(each.channels for each in headers),
        sum(each.length * rate // each.rate for each in headers),
        exact=len(headers) < _GLANCE_PARTS and all(each.exact for each in headers),
        lossy=any(each.lossy for each in headers),
        warnings=headers[0].warnings,
    )


def open_parts(file: AudioFile, report: Report, search: int = sys.maxsize) -> Iterator[Reader]:
    """A reader for each of the files that were joined, at least one. Raises InputError."""
    found, refusals = False, []
    for part in (each for whole in parts(file.stream, search) for each in _split(whole, file.name)):
        try:
            reader = _open(part, file.name)
        except InputError as error:
            if error.code != "undecodable_audio":
                raise
            if part.lacks:
                raise truncated(file.name, part.promised.size, part.span.size, "bytes") from None
            report.leave_out(file.name, part.span)
            refusals.append(error)
            if len(refusals) > _MAX_UNREADABLE_PARTS:
                raise
        else:
            found = True
            yield reader
    if not found:
        raise refusals[0] if refusals else undecodable(file.name, "it is empty")


def decode(name: str, readers: Iterable[Reader], report: Report) -> Iterator[Block]:
    """Consecutive finite blocks. Nothing bounds them, so the caller must. Raises InputError."""
    seconds, shape = 0.0, None
    for reader in (each for first in readers for each in _with_followers(first, name, report)):
        report.start, report.lossy = seconds, report.lossy or reader.lossy
        for block in reader.blocks(report):
            check_finite(block.samples, name, round(seconds * block.rate))
            if shape not in (None, block.shape()):
                report.changes.append(seconds)
            seconds, shape = seconds + len(block.samples) / block.rate, block.shape()
            yield block


def _with_followers(reader: Reader, name: str, report: Report) -> Iterator[Reader]:
    """A joined file that has no signature is found only when the one before it has been read."""
    for count in itertools.count():
        yield reader
        if isinstance(reader, Plain) or not (rest := reader.following):
            return
        try:
            if count == _MAX_STREAMS:
                raise undecodable(name, "it holds too many streams")
            reader = Compressed(Part.unsized(rest), name)
        except InputError:
            report.leave_out(name, rest)
            return


def _split(part: Part, name: str) -> list[Part]:
    """PCM takes any bytes for sound. If its stated size isn't true, some may be a joined stream."""
    span = part.span
    if part.plain and part.promised.size != span.size and (at := last_stream(span)):
        joined = Part.unsized(span.cut(at, span.size))
        with suppress(InputError):  # A steady tone can have the spacing of frames.
            Compressed(joined, name)
            return [replace(part, span=span.cut(0, at)), joined]
    return [part]


def _open(part: Part, name: str) -> Reader:
    if part.plain:
        with suppress(InputError):
            return Plain(part, name)
    return Compressed(part, name)
