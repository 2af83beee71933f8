"""The header of a WAV that we write, whose bytes depend on its shape alone."""

import struct

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_GUID_TAIL = bytes.fromhex("0000 1000 8000 00aa00389b71")
_MAX_SIZE = 0xFFFFFFFF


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
