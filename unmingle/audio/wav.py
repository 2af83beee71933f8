"""The WAV container: finding the samples in one, and the header of one that we write.

libsndfile takes a file that was cut short for a whole one, one written to a pipe for an empty one,
and a crashed recorder's for as long as its header last said. So the chunks are read here, and it is
given the samples alone.
"""

import io
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

from unmingle.audio.refusals import truncated, undecodable

SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"BW64")

_PCM, _FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
_GUID_TAIL = bytes.fromhex("0000 1000 8000 00aa00389b71")
_SUBTYPES = {
    (_PCM, 1): "PCM_U8",
    (_PCM, 2): "PCM_16",
    (_PCM, 3): "PCM_24",
    (_PCM, 4): "PCM_32",
    (_FLOAT, 4): "FLOAT",
    (_FLOAT, 8): "DOUBLE",
    (_A_LAW, 1): "ALAW",
    (_MU_LAW, 1): "ULAW",
}
"""libsndfile's name for each format tag and number of bytes a sample."""

_MAX_SIZE = 0xFFFFFFFF
_PLACEHOLDERS = (0x7FFF0000, 0x7FFFF000, 0x80000000, _MAX_SIZE, 2**63, 2**64)
"""What writers that can't seek back put for a size, less a header or a part of a frame."""
_MAX_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_TAG = re.compile(rb"ID3[\2-\4]\0|TAG[^\1-\37]{5}|APETAGEX")


@dataclass(frozen=True)
class Layout:
    """Where a WAV's samples lie, and how they are stored."""

    start: int
    stop: int
    rate: int
    channels: int
    endian: str
    subtype: str | None
    """None unless the samples are plain numbers, one after another."""


def read_layout(stream: BinaryIO, name: str, origin: int) -> Layout:
    """The layout of the WAV that begins at `origin`. Raises InputError if it is cut short."""
    end = stream.seek(0, io.SEEK_END)
    stream.seek(origin)
    order = ">" if stream.read(4) == b"RIFX" else "<"
    try:
        (riff_size,) = struct.unpack(order + "I4x", stream.read(8))
        chunks, size = _read_to_samples(stream, order)
        tag, channels, rate, frame, bits = struct.unpack_from(order + "HHI4xHH", chunks[b"fmt "])
        if tag == _EXTENSIBLE:
            (tag,) = struct.unpack_from(order + "I", chunks[b"fmt "], 24)
        if b"ds64" in chunks:
            riff_size, size = struct.unpack_from("<QQ", chunks[b"ds64"])
    except (struct.error, KeyError):
        raise undecodable(name, "its WAV header is incomplete") from None
    if not (channels and frame and 0 < rate < 2**31):
        raise undecodable(name, "its WAV header is damaged")

    start = stream.tell()
    present = end - start
    riff_end = origin + 8 + riff_size
    width = -(-bits // 8)
    subtype = _SUBTYPES.get((tag, width)) if frame == channels * width else None

    finished = riff_end == end and size <= present
    placeholder = any(0 <= each - size <= max(frame, 64) for each in _PLACEHOLDERS)
    overflowed = present - size > _MAX_SIZE
    if size == 0 or overflowed or (placeholder and not finished):
        size = present
    elif size < present and not _is_trailer(stream, order, size, riff_end, end):
        if subtype is None:
            raise undecodable(name, "it is compressed, and its WAV header was never finished")
        size = present

    if size // frame > present // frame:
        if subtype is None:
            raise truncated(name, size, present, unit="bytes")
        raise truncated(name, size // frame, present // frame)
    endian = "BIG" if order == ">" else "LITTLE"
    return Layout(start, start + min(size, present), rate, channels, endian, subtype)


def _read_to_samples(stream: BinaryIO, order: str) -> tuple[dict[bytes, bytes], int]:
    """Move to the first sample. Gives the beginning of each chunk passed, and the data's size."""
    chunks: dict[bytes, bytes] = {}
    for _ in range(_MAX_CHUNKS):
        kind, size = struct.unpack(order + "4sI", stream.read(8))
        if kind == b"data":
            return chunks, size
        end = stream.tell() + size
        chunks[kind] = stream.read(min(size, 40))
        _leave_chunk(stream, end, size)
    raise KeyError(b"data")


def _is_trailer(stream: BinaryIO, order: str, size: int, riff_end: int, end: int) -> bool:
    """Whether chunks, a tag or padding follow the next `size` bytes, rather than more samples."""
    for passed in range(_MAX_CHUNKS):
        position = _leave_chunk(stream, stream.tell() + size, size)
        if position > end + 1:
            return False
        head = stream.read(8)
        if len(head) < 8 or _TAG.match(head) or (passed and position == riff_end):
            return True
        if not _CHUNK_NAME.match(head):
            stream.seek(position)
            return not any(part.strip(b"\0") for part in iter(lambda: stream.read(2**16), b""))
        (size,) = struct.unpack(order + "4xI", head)
        if end < position + 8 + size <= riff_end < _PLACEHOLDERS[0]:  # The trailer was cut short.
            return True
    return True


def _leave_chunk(stream: BinaryIO, end: int, size: int) -> int:
    """Move to what follows the chunk of this size that ends at `end`."""
    stream.seek(end)
    padded = size % 2 and not stream.read(1).isalpha()  # Some writers leave the padding byte out.
    return stream.seek(end + padded)


def float_header(rate: int, channels: int, length: int) -> bytes:
    """All that precedes the samples in a 32-bit float WAV; RF64 if a WAV can't hold them."""
    return _header(_FLOAT, 32, rate, channels, length)


def pcm_header(rate: int, channels: int, length: int, bits: int) -> bytes:
    """The same for integer samples. An odd number of bytes must be followed by one more."""
    return _header(_PCM, bits, rate, channels, length)


def _header(tag: int, bits: int, rate: int, channels: int, length: int) -> bytes:
    frame = bits // 8 * channels
    size = frame * length
    extension = b""
    if channels > 2:  # The mask of 0 says that these are microphones, not loudspeaker positions.
        tag, extension = _EXTENSIBLE, struct.pack("<HII", bits, 0, tag) + _GUID_TAIL
    form = struct.pack("<HHIIHH", tag, channels, rate, rate * frame, frame, bits)
    if tag == _PCM:
        chunks = _chunk(b"fmt ", form)
    else:
        chunks = _chunk(b"fmt ", form + struct.pack("<H", len(extension)) + extension)
        chunks += _chunk(b"fact", struct.pack("<I", min(length, _MAX_SIZE)))

    signature, riff_size = b"RIFF", len(b"WAVE") + len(chunks) + 8 + size + size % 2
    if riff_size >= _MAX_SIZE:
        wide = struct.Struct("<QQQI")
        chunks = _chunk(b"ds64", wide.pack(riff_size + 8 + wide.size, size, length, 0)) + chunks
        signature, riff_size, size = b"RF64", _MAX_SIZE, _MAX_SIZE
    opening = struct.pack("<4sI4s", signature, riff_size, b"WAVE")
    return opening + chunks + struct.pack("<4sI", b"data", size)


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(content)) + content
