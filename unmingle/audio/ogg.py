"""The pages of an Ogg file. Both libraries pass over a damaged one without a word."""

import zlib

from unmingle.audio.refusals import broken_off, undecodable
from unmingle.audio.streams import Span

SIGNATURE = b"OggS\0"

_HEAD = 27
_MAX_PAGE = _HEAD + 255 + 255 * 255
_SERIAL, _CHECKSUM = slice(14, 18), slice(22, 26)
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def is_one_vorbis_stream(span: Span) -> bool:
    head = span.at(0, 64)
    return head[28:35] == b"\1vorbis" and span.at(_last_page(span), _HEAD)[_SERIAL] == head[_SERIAL]


def check_end(span: Span, name: str) -> None:
    start = _last_page(span)
    if start + _page_size(span, start) > span.size:
        raise broken_off(name)


def check_pages(span: Span, name: str) -> None:
    """Refuse a file unless each page has the checksum that it states. Reads all of it."""
    start, last = 0, _last_page(span)
    while start <= last:
        page = bytearray(span.at(start, _page_size(span, start)))
        stated, page[_CHECKSUM] = page[_CHECKSUM], bytes(4)
        # Ogg's CRC is zlib's with every bit in the opposite order, and without the inversions.
        mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
        if not page.startswith(SIGNATURE) or mirrored.to_bytes(4).translate(_MIRRORED) != stated:
            raise undecodable(name, f"it is damaged after byte {start}")
        start += len(page)


def _last_page(span: Span) -> int:
    start = max(0, span.size - _MAX_PAGE)
    found = span.at(start, _MAX_PAGE).rfind(SIGNATURE)
    return start + max(found, 0)


def _page_size(span: Span, start: int) -> int:
    segments = int.from_bytes(span.at(start + _HEAD - 1, 1))
    return _HEAD + segments + sum(span.at(start + _HEAD, segments))
