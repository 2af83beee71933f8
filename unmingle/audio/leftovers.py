"""The bytes that FFmpeg passes over without a word. Formats have FFmpeg's names."""

import re

from unmingle.audio.framing import BARE, next_stream
from unmingle.audio.signatures import past_tags
from unmingle.audio.streams import STRAY_BYTES, Span

_UNINDEXED = {"flac", "ogg", "wv", "tta", "flv", "matroska"}
"""Formats that have nothing of their own after the last packet, unless a size says so."""
_CUES_OR_TAGS = re.compile(rb"\x1c\x53\xbb\x6b|\x12\x54\xc3\x67")
_PES = re.compile(rb"\0\0\x01[\xbd-\xef]")
_MAX_PES = 2**17
"""More than the bytes over which MPEG-TS or MPEG-PS spreads one packet of sound."""


def past_headers(span: Span, format: str) -> int:
    """Where the sound of an Ogg or FLAC should begin."""
    at, more = 4 * (format == "flac"), True
    while format == "flac" and more and (head := span.at(at, 4)):
        at, more = at + 4 + int.from_bytes(head[1:]), head[0] < 128
    while re.match(rb"OggS..(\0{8}|\xff{8})", span.at(at, 14), re.DOTALL):  # A page with no time.
        at = _past_page(span, at)
    return at


def after_sound(
    span: Span, format: str, last: range, stated_end: int, failed: bool
) -> tuple[Span | None, bool]:
    """A stream that follows the `last` packet, or else whether any bytes were lost.

    `last` starts with the packet's page, if it has one. `failed` is whether the next read did.
    """
    end, broken = last.stop, failed or format in BARE
    if format == "ogg":
        head = span.at(last.start, 27).ljust(27)
        end = max(end + 27 + head[26], _past_page(span, last.start))
        broken = not head[5] & 4 and span.size - end > 32  # It isn't marked as the last page.
    elif format == "matroska":
        broken = span.at(end + 4, 1) in (b"\xa3", b"\xa0", b"\x1f")  # A block or cluster begins.
        if stated_end <= end and _CUES_OR_TAGS.search(span.at(end, 64)):
            end = span.size
    elif format == "avi" and stated_end != span.size and _past_chunks(span) < last.start - 8:
        return None, True
    end, filled = past_tags(span, max(end, stated_end)), span.filled()
    if filled <= end:
        return None, False
    # More of the same MPEG-TS or MPEG-PS may hold a stream that started too late to be seen.
    if at := next_stream(span, end, format if format in BARE or filled - end < _MAX_PES else ""):
        return span.cut(at, span.size), False
    if format == "mpegts":
        return None, not _ends_in_packet(span, last.start, filled)
    if format == "mpeg":
        at = max(span.find(_PES, max(filled - _MAX_PES, 0), filled), default=0)
        return None, filled - at - int.from_bytes(span.at(at + 4, 2)) > STRAY_BYTES
    known = stated_end > 0 or format in _UNINDEXED
    return None, broken or (known and filled - end > STRAY_BYTES)


def _past_page(span: Span, at: int) -> int:
    head = span.at(at, 27 + 255).ljust(27)
    return at + 27 + head[26] + sum(head[27 : 27 + head[26]])


def _past_chunks(span: Span) -> int:
    """The end of an AVI's chunks, or the first bad one."""
    at = 0
    while re.match(rb"[ -~]{4}", head := span.at(at, 8)):
        size = 4 if head[:4] in (b"RIFF", b"LIST") else int.from_bytes(head[4:], "little")
        at += 8 + size + size % 2
    return at


def _ends_in_packet(span: Span, start: int, end: int) -> bool:
    """Whether the byte before `end` is in a whole MPEG-TS packet, in step with one at `start`."""
    for size in (188, 192, 204):
        last = end - 1 - (end - 1 - start) % size
        heads = span.at(last - size, size + 5)
        if b"GG" in (heads[::size], heads[4::size]) and last + size <= span.size + 4:
            return True
    return False
