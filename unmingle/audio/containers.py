"""Where the sound lies in a file: the files that were joined to make it, and their true sizes.

Both libraries believe a size that is too small, and pass over one that is too large. So a stated
size holds only if the file, or another, or a trailer is found where it points.
"""

import io
import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import BinaryIO, Literal, NamedTuple, Self

from unmingle.audio.signatures import (
    FILE,
    before_tags,
    is_broadcast,
    next_broadcast,
    next_file,
    past_tags,
)
from unmingle.audio.streams import Span

_RARE_PCM = re.compile(
    rb"\x64\xa3[\1-\4]\0|\0[\1-\4]\xa3\x64| paf|fap |PVF1|MATLAB 5|2BIT|ALawSound|"
    rb"Extended Instrument|\xf0\x7e.\x01|FORM....(8SVX|16SV)|\x01\x04[ -~]{17}|.{8}\0\x02\0\0|"
    rb"\0{4}\x01\0\0\0\x01\0\0\0|\0\0\x03\xe8\0\0\0\x01",
    re.DOTALL,
)
"""The other formats that libsndfile reads."""
_FRAMES_IN_WAV = (b"\x50\0", b"\x55\0", b"\0\x20", b"\1\x20")
"""The tags of MPEG audio, AC-3 and DTS, whose frames are read as if no WAV were around them."""
_MP4_BOXES = (b"ftyp", b"moov", b"moof", b"mdat", b"wide", b"free")
_FRAGMENT = re.compile(rb"moof\0\0\0\x10mfhd")
_SAMPLE_RUN = re.compile(rb"traf....tfhd.*?trun....(?!\0{4})", re.DOTALL)
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf11")
_MAX_CHUNKS, _MAX_MENDS = 10_000, 100
_MAX_PADDING, _MAX_KEPT_BYTES = 2**16, 2**25
_NESTED_HEADERS = 2048
"""Ogg and Matroska hold their codecs' own signatures, within this many bytes of their start."""


@dataclass(frozen=True)
class Part:
    """One of the files that were joined, most often the only one."""

    span: Span
    """What to give a library: all up to the next file, after a header that states that size."""
    promised: Span
    """The same if the stated size were true. Empty if none is stated."""
    plain: bool = False
    """Whether libsndfile should be tried first."""

    @classmethod
    def unsized(cls, span: Span) -> Self:
        return cls(span, span.cut(0, 0))

    @property
    def lacks(self) -> bool:
        """Whether more was promised than a byte of padding, which is often left out."""
        return self.promised.size > self.span.size + 1


class _Chunks(NamedTuple):
    """How a container writes the name and size that begin a chunk."""

    order: Literal["big", "little"]
    name: int = 4
    size: int = 4
    align: int = 2

    def walk(self, span: Span, at: int) -> Iterator[tuple[bytes, int, int]]:
        """Each chunk's name, and the start and end of its content."""
        for _ in range(_MAX_CHUNKS):
            head = span.at(at, self.name + self.size)
            if len(head) < self.name + self.size or not re.match(rb"[ -~]{4}", head):
                return
            start = at + len(head)
            size = int.from_bytes(head[self.name :], self.order)
            end = max(start, at + size) if self is _W64 else start + size
            yield head[:4], start, end
            at = self.past_padding(span, end, end - start)

    def past_padding(self, span: Span, end: int, size: int) -> int:
        """Some writers leave it out."""
        return end if span.at(end, 1).isalpha() else end + -size % self.align


_RIFF, _IFF = _Chunks("little"), _Chunks("big")
_W64, _CAF = _Chunks("little", 16, 8, 8), _Chunks("big", 4, 8, 1)


class _Layout(NamedTuple):
    """What a header says: where the sound starts and ends, and where the whole file ends."""

    start: int = 0
    end: int = 0
    head: Callable[[int], bytes] = lambda _: b""
    """What a library must find before that many bytes of sound."""
    plain: bool = False
    chunks: _Chunks | None = None
    outer_end: int = 0


def is_placeholder(size: int) -> bool:
    """Whether this is what writers that can't seek back put for a number of bytes."""
    near = any(abs(size - each) <= 2**17 for each in (2**30, 0x7F000000, 2**31, 2**32, 2**36))
    return near or not 0 < size < 2**40


def parts(stream: BinaryIO, search: int) -> Iterator[Part]:
    """Where no size says so, a joint is looked for in the first `search` bytes of each."""
    file = Span(stream, 0, stream.seek(0, io.SEEK_END))
    offset = 0
    while (offset := past_tags(file, offset)) < file.size:
        rest = file.cut(offset, file.size)
        layout = _layout(rest)
        start, end = layout.start, layout.end
        following = _past_trailer(rest, layout) if start < end <= rest.size else None
        stop = end
        if following is None:
            nested = rest.at(0, 4) in (b"OggS", b"\x1a\x45\xdf\xa3")
            first = _NESTED_HEADERS if nested else max(start, 8)
            following = next_file(rest, first, first + search) or rest.size
            if is_broadcast(rest):
                following = next_broadcast(rest, min(following, search)) or following
            stop = max(before_tags(rest, following), start)
        stated = start < end <= stop or not is_placeholder(end - start)
        span, promised = (rest.cut(start, at, layout.head(at - start)) for at in (stop, end))
        if end != stop and rest.at(4, 4) in _MP4_BOXES and b"mvex" in span.at(0, 2**16):
            promised = span.cut(0, _past_boxes(span, _MAX_MENDS))
        yield Part(span, promised if stated else rest.cut(0, 0), layout.plain)
        offset += following


def wave_chunks(file: Span, names: Collection[bytes]) -> list[tuple[bytes, bytes]]:
    """A RIFF WAV's chunks of these names, before its sound and after it, with their content."""
    span = file.cut(past_tags(file, 0), file.size)
    if span.at(0, 4) not in (b"RIFF", b"RF64", b"BW64"):
        return []
    layout, kept, room = _layout(span), [], _MAX_KEPT_BYTES
    before = takewhile(lambda each: each[1] < layout.start, _RIFF.walk(span, 12))
    after = _RIFF.walk(span, _RIFF.past_padding(span, layout.end, layout.end - layout.start))
    for name, start, end in chain(before, after):
        if name in names and end <= min(span.size, start + room):
            kept.append((name, span.at(start, end - start)))
            room -= end - start
    return kept


def _past_trailer(span: Span, layout: _Layout) -> int | None:
    """The end of the chunks, tags and padding after the stated end. None if more follows."""
    at = layout.end
    if layout.chunks:
        at = layout.chunks.past_padding(span, at, layout.end - layout.start)
        for _, start, end in layout.chunks.walk(span, at):
            if FILE.match(span.at(at, 64)) or past_tags(span, at) > at:
                break
            if end > span.size and (end > layout.outer_end or is_placeholder(layout.outer_end)):
                break
            at = layout.chunks.past_padding(span, end, end - start)
            if at == layout.outer_end:
                return at
    untagged = past_tags(span, at)
    rest = span.at(untagged, _MAX_PADDING)
    if len(rest) < _MAX_PADDING and (len(rest) < 8 or not any(rest)):
        return span.size
    return at if untagged > at or FILE.match(rest) else None


def _layout(span: Span) -> _Layout:
    head = span.at(0, 512)
    magic = head[:4]
    if magic in (b"RIFF", b"RIFX", b"RF64", b"BW64", b"riff") and head[8:12] != b"AVI ":
        return _wave(span, {b"RIFX": _IFF, b"riff": _W64}.get(magic, _RIFF))
    if magic == b"FORM" and head[8:11] == b"AIF":
        return _aiff(span)
    if magic == b"caff":
        return _caf(span)
    if magic == b".snd":
        start = min(max(int.from_bytes(head[4:8]), 24), span.size)
        unsized = b".snd\0\0\0\x18\xff\xff\xff\xff" + head[12:24]
        return _Layout(start, start + int.from_bytes(head[8:12]), lambda _: unsized, plain=True)
    if magic == b"\x1a\x45\xdf\xa3":
        return _matroska(head)
    if magic == b"NIST" and b"shorten" not in head:
        fields = re.findall(rb"(?:sample_count|channel_count|sample_n_bytes) -\w+ (\d+)", head)
        return _Layout(end=1024 + math.prod(map(int, fields)) * (len(fields) == 3), plain=True)
    return _Layout(end=_stated_size(span, head), plain=bool(_RARE_PCM.match(head)))


def _find(span: Span, chunks: _Chunks, at: int, *names: bytes) -> dict[bytes, tuple[int, int]]:
    """The chunks up to the last of these. Empty if one is missing."""
    found: dict[bytes, tuple[int, int]] = {}
    for name, start, end in chunks.walk(span, at):
        found.setdefault(name, (start, end))
        if all(each in found for each in names):
            return found
    return {}


def _chunk(span: Span, name: bytes, place: tuple[int, int], chunks: _Chunks) -> bytes:
    content = span.at(place[0], min(place[1] - place[0], 2**16))
    return name + len(content).to_bytes(4, chunks.order) + content + bytes(len(content) % 2)


def _wave(span: Span, chunks: _Chunks) -> _Layout:
    if not (found := _find(span, chunks, 40 if chunks is _W64 else 12, b"fmt ", b"data")):
        return _Layout()
    (start, end), outer_end = found[b"data"], next(chunks.walk(span, 0))[2]
    if b"ds64" in found:
        sizes = [int.from_bytes(span.at(found[b"ds64"][0] + at, 8), "little") for at in (0, 8)]
        end, outer_end = start + sizes[1], 8 + sizes[0]
    form = _chunk(span, b"fmt ", found[b"fmt "], chunks)
    # Sizes of 8 and 0 make libsndfile read to the end, even past 4 GiB.
    opening = b"RIFX\0\0\0\x08" if chunks is _IFF else b"RIFF\x08\0\0\0"
    head = b"" if form[8:10] in _FRAMES_IN_WAV else opening + b"WAVE" + form + b"data\0\0\0\0"
    return _Layout(start, end, lambda _: head, bool(head), chunks, outer_end)


def _aiff(span: Span) -> _Layout:
    if not (found := _find(span, _IFF, 12, b"COMM", b"SSND")):
        return _Layout()
    start, end = found[b"SSND"]
    start = min(start + 8 + int.from_bytes(span.at(start, 4)), span.size)
    opening = span.at(0, 12) + _chunk(span, b"COMM", found[b"COMM"], _IFF) + b"SSND"

    def head(size: int) -> bytes:
        return opening + (size + 8 if size < 2**31 - 8 else 0).to_bytes(4) + bytes(8)

    return _Layout(start, max(start, end), head, True, _IFF, next(_IFF.walk(span, 0))[2])


def _caf(span: Span) -> _Layout:
    if not (found := _find(span, _CAF, 8, b"desc", b"data")):
        return _Layout()
    start, end = found[b"data"]
    if span.at(28, 4) != b"lpcm":  # The table of its packets may follow them.
        return _Layout(end=_find(span, _CAF, end, b"pakt").get(b"pakt", (0, end))[1], chunks=_CAF)
    opening = span.at(0, 52) + b"data"
    start = min(start + 4, span.size)
    return _Layout(
        start,
        max(start, end),
        lambda n: opening + (n % 2**62 + 4).to_bytes(8) + bytes(4),
        True,
        _CAF,
    )


def _matroska(head: bytes) -> _Layout:
    """A live recording's segment has a size of all ones, and so has what FFmpeg is given."""
    opening, segment, rest = head.partition(b"\x18\x53\x80\x67")
    if not rest or not rest[0]:
        return _Layout()
    width = 9 - rest[0].bit_length()
    ones = (1 << 7 * width) - 1
    start, size = len(opening + segment) + width, int.from_bytes(rest[:width]) & ones
    unsized = opening + segment + (2 * ones + 1).to_bytes(width)
    return _Layout(start, start + size * (size != ones), lambda _: unsized)


def _past_boxes(span: Span, mends: int = 0) -> int:
    """The end of an MP4's boxes.

    FFmpeg stops at a bad one. Up to `mends` are covered by an empty box, up to the next fragment.
    """
    end = 0
    for _ in range(10 * _MAX_CHUNKS):
        box = span.at(end, 16)
        size = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4])
        good = size >= 8 and re.match(rb"[ -~]{4}", box[4:]) and not (end and FILE.match(box))
        if b"moof" in box or b"mfhd" in box:  # FFmpeg passes over a damaged one without a word.
            good = _is_fragment_header(span.at(end, min(size, 2**16)))
        if not good or end + size > span.size:
            fragments = span.find(_FRAGMENT, end + 12, span.size * (len(span.patches) < mends))
            if (fragment := next(fragments, None)) is None:
                # Phones append data of their own, which may look like a box that is cut short.
                return end + size if good and box[4:8] in _MP4_BOXES else end
            size = min(fragment - 4 - end, 2**32 - 1)
            span.patch(end, size.to_bytes(4) + b"free")
        end += size
    return span.size


def _is_fragment_header(box: bytes) -> bool:
    """Whether it lists samples, and ends before them."""
    return bool(_FRAGMENT.match(box, 4) and _SAMPLE_RUN.search(box)) and b"mdat" not in box


def _stated_size(span: Span, head: bytes) -> int:
    """That of an MP4, AVI, ASF or MP3 file. 0 if there is none."""
    if head[4:8] in _MP4_BOXES:
        return _past_boxes(span)
    end = 0
    while span.at(end + 8, 4) == (b"AVIX" if end else b"AVI "):
        end += 8 + int.from_bytes(span.at(end + 4, 4), "little")
    if (at := head.find(_ASF_PROPERTIES)) > 0:
        return int.from_bytes(head[at + 40 : at + 48], "little")
    if head[36:40] == b"VBRI":
        return int.from_bytes(head[46:50])
    if xing := re.match(
        rb"\xff.{12,35}?(?:Xing|Info)\0\0\0[\3\7\x0b\x0f]....(....)", head, re.DOTALL
    ):
        return int.from_bytes(xing[1])
    return end
