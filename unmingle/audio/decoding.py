"""From a file's bytes to blocks of samples. The format is told by content, never by name."""

from collections.abc import Callable, Iterator

from unmingle.audio import compressed, containers, ogg, plain
from unmingle.audio.content import check_finite
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.refusals import undecodable
from unmingle.audio.streams import Span
from unmingle.errors import Notice
from unmingle.recording import Samples

FORMATS = (
    *("wav", "w64", "flac", "aiff", "caf", "ogg"),
    *("mp3", "m4a", "aac", "opus", "webm", "mp4", "mov", "mkv", "avi", "ts"),
)
"""What is read, by the usual endings of the files' names."""


def read_header(file: AudioFile) -> Header:
    """The file's shape, in a time that its length hardly changes. Rewinds the stream.

    Raises InputError.
    """
    span = _content(file)
    if span.size == 0:
        raise undecodable(file.name, "it is empty")
    containers.check_whole(span, file.name)
    header = plain.read_header(file) if containers.is_plain(span) else compressed.read_header(file)
    file.stream.seek(0)
    return header


def decode(
    file: AudioFile, header: Header, warn: Callable[[Notice], None] = lambda _: None
) -> Iterator[Samples]:
    """Consecutive finite blocks, (samples, channels). Raises InputError.

    They add up to the header's length if that is exact. Otherwise nothing bounds them.
    """
    span = _content(file)
    if span.at(0, len(ogg.SIGNATURE)) == ogg.SIGNATURE:
        ogg.check_pages(span, file.name)
    if containers.is_plain(span):
        blocks = plain.decode(file, header)
    else:
        blocks = compressed.decode(file, header, warn)
    done = 0
    for block in blocks:
        check_finite(block, file.name, done)
        done += len(block)
        yield block


def _content(file: AudioFile) -> Span:
    return Span(file.stream, *containers.untagged(file.stream))
