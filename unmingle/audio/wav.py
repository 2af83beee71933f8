"""The header of a WAV that we write, whose bytes depend on its shape and its given chunks alone."""

import struct
from collections.abc import Sequence
from typing import TypeAlias

Chunk: TypeAlias = tuple[bytes, bytes]
"""Its name and its content."""

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_GUID_TAIL = bytes.fromhex("0000 1000 8000 00aa00389b71")
_MAX_SIZE = 0xFFFFFFFF


def float_header(
    rate: int, channels: int, length: int, bits: int = 32, chunks: Sequence[Chunk] = ()
) -> bytes:
    """All that precedes the samples in a float WAV; RF64 if a WAV can't hold them.

    A format among the `chunks` is used if it is of the same shape.
    """
    return _header(_FLOAT, bits, rate, channels, length, chunks)


def pcm_header(
    rate: int, channels: int, length: int, bits: int, chunks: Sequence[Chunk] = ()
) -> bytes:
    """The same for integer samples. An odd number of bytes must be followed by one more."""
    return _header(_PCM, bits, rate, channels, length, chunks)


def _header(
    tag: int, bits: int, rate: int, channels: int, length: int, given: Sequence[Chunk]
) -> bytes:
    frame = bits // 8 * channels
    size, shape = frame * length, struct.pack("<HIIHH", channels, rate, rate * frame, frame, bits)
    if channels > 2:  # The mask of 0 says that these are microphones, not loudspeaker positions.
        form = struct.pack("<H14sHHII", _EXTENSIBLE, shape, 22, bits, 0, tag) + _GUID_TAIL
    else:
        form = struct.pack("<H", tag) + shape + bytes(0 if tag == _PCM else 2)
    form = next((each for name, each in given if (name, each[2:16]) == (b"fmt ", shape)), form)
    chunks = _chunk(b"fmt ", form)
    if len(form) > 16:
        chunks += _chunk(b"fact", struct.pack("<I", min(length, _MAX_SIZE)))
    chunks += b"".join(_chunk(name, content) for name, content in given if name != b"fmt ")

    signature, riff_size = b"RIFF", len(b"WAVE") + len(chunks) + 8 + size + size % 2
    if riff_size >= _MAX_SIZE:
        wide = struct.Struct("<QQQI")
        chunks = _chunk(b"ds64", wide.pack(riff_size + 8 + wide.size, size, length, 0)) + chunks
        signature, riff_size, size = b"RF64", _MAX_SIZE, _MAX_SIZE
    opening = struct.pack("<4sI4s", signature, riff_size, b"WAVE")
    return opening + chunks + struct.pack("<4sI", b"data", size)


def _chunk(name: bytes, content: bytes) -> bytes:
    return struct.pack("<4sI", name, len(content)) + content + bytes(len(content) % 2)
