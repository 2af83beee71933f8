"""What a file's outline shows: which library reads it, and whether it was cut short.

Both libraries take most files that were cut short for whole ones, so the sizes are compared here.
"""

import io
import struct
from typing import BinaryIO

from unmingle.audio import ogg, wav
from unmingle.audio.refusals import truncated
from unmingle.audio.streams import Span

_MAX_CHUNKS = 1000
_SEGMENT = bytes.fromhex("18538067")
_MP4_BOXES = (b"ftyp", b"moov", b"moof", b"mdat", b"wide", b"free")


def untagged(stream: BinaryIO) -> tuple[int, int]:
    """Where the file begins, after the ID3 tag that taggers put before any audio, and its end."""
    stream.seek(0)
    head, origin = stream.read(10), 0
    if head.startswith(b"ID3"):
        origin = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
    end = stream.seek(0, io.SEEK_END)
    return min(origin, end), end


def closing_tags(span: Span) -> int:
    """The bytes taken by the ID3v1 and APE tags at the end."""
    size = 128 if span.at(span.size - 128, 3) == b"TAG" else 0
    footer = span.at(span.size - size - 32, 32)
    if len(footer) == 32 and footer.startswith(b"APETAGEX"):
        length, flags = struct.unpack_from("<I4xI", footer, 12)
        size += length + 32 * (flags >> 31)
    return min(size, span.size)


def is_plain(span: Span) -> bool:
    """Whether libsndfile can read all of it, which for a CAF or an Ogg depends on what it holds."""
    head = span.at(0, 64)
    if head.startswith(b"caff"):
        return head[28:32] == b"lpcm" and _caf_end(span) is not None
    if head.startswith(ogg.SIGNATURE):  # libsndfile stops after the first stream of a chain.
        return ogg.is_one_vorbis_stream(span)
    if head[:4] in wav.SIGNATURES:
        return head[8:12] != b"AVI "
    return head[:4] in (b"fLaC", b"FORM", b"riff")


def check_whole(span: Span, name: str) -> None:
    """Refuse a file that ends before its container says that it does. WAV has its own check."""
    head = span.at(0, 40).ljust(40, b"\0")
    promised = None
    if head.startswith(ogg.SIGNATURE):
        ogg.check_end(span, name)
    elif head.startswith(b"FORM"):
        promised = _stated(8 + int.from_bytes(head[4:8], "big"))
    elif head.startswith(b"riff"):
        promised = _stated(int.from_bytes(head[16:24], "little"))
    elif head[8:12] == b"AVI ":
        promised = _stated(8 + int.from_bytes(head[4:8], "little"))
    elif head.startswith(b"caff"):
        promised = _caf_end(span)
    elif head.startswith(b"\x1a\x45\xdf\xa3"):
        promised = _matroska_end(span)
    elif head[4:8] in _MP4_BOXES:
        promised = _mp4_end(span)
    if promised is not None and promised > span.size + 1:  # A padding byte is often left out.
        raise truncated(name, promised, span.size, unit="bytes")


def mp3_frames(span: Span) -> int | None:
    """The number of frames that an MP3's Xing or VBRI header promises, if it has one."""
    head = span.at(0, 4096).lstrip(b"\0")
    for at in (13, 21, 36):
        if head[at : at + 4] in (b"Xing", b"Info") and int.from_bytes(head[at + 4 : at + 8]) & 1:
            return int.from_bytes(head[at + 8 : at + 12])
    return int.from_bytes(head[50:54]) if head[36:40] == b"VBRI" else None


def _stated(size: int) -> int | None:
    """None for what writers that can't seek back put in place of a size."""
    near = any(abs(size - each) < 2**12 for each in (0x7F000000, 2**31, 2**32))
    return None if near or size >= 2**62 else size


def _caf_end(span: Span) -> int | None:
    position = 8
    for _ in range(_MAX_CHUNKS):
        if len(head := span.at(position, 12)) < 12:
            break
        kind, size = head[:4], int.from_bytes(head[4:], signed=True)
        if size < 0:
            break
        position += 12 + size
        if kind == b"data":
            return position
    return None


def _matroska_end(span: Span) -> int | None:
    """None for a live recording, whose segment has a size of all ones."""
    head, found, rest = span.at(0, 256).partition(_SEGMENT)
    if not rest or not rest[0]:
        return None
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return None if size == unknown else len(head) + len(found) + width + size


def _mp4_end(span: Span) -> int | None:
    """Phones append data of their own, so only the boxes that the standard names are believed."""
    position = 0
    for _ in range(100 * _MAX_CHUNKS):
        size, kind, wide = struct.unpack(">I4sQ", span.at(position, 16).ljust(16, b"\0"))
        size = wide if size == 1 else size
        if size < 8:
            break
        position += size
        if position > span.size:
            return position if kind in _MP4_BOXES else None
    return None
