"""A zip that is made as it is sent, and that can be read as it arrives (PKWARE's APPNOTE 6.3).

An entry's checksum is known only once it has been sent, so it follows in a data descriptor. Java's
ZipInputStream allows that only after deflated data, and in Java 17 it expects 64-bit sizes
there exactly when they exceed 32 bits. zipfile, zipstream-ng and stream-zip each write them sooner.
"""

import stat
import struct
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

_MAX_32 = 2**32 - 1
_MAX_BLOCK = 2**16 - 1
_BLOCK_HEADER = struct.Struct("<?HH")
_VERSION, _ZIP64_VERSION, _MADE_ON_UNIX = 20, 45, 3 << 8
_HAS_DESCRIPTOR = 1 << 3
_MODE = stat.S_IFREG | 0o644


@dataclass(frozen=True)
class Entry:
    """A file with an ASCII name. Its chunks are first read when its turn comes."""

    name: str
    size: int
    chunks: Iterable[bytes]
    modified: datetime

    @property
    def deflated_size(self) -> int:
        blocks = -(-self.size // _MAX_BLOCK) + 1  # The last one is empty.
        return self.size + blocks * _BLOCK_HEADER.size

    @property
    def is_zip64(self) -> bool:
        return self.deflated_size > _MAX_32


def zipped(entries: Sequence[Entry]) -> Iterator[bytes]:
    directory, offset = b"", 0
    for entry in entries:
        yield (header := _local_header(entry))
        crc = yield from _deflated(entry)
        yield (descriptor := _data_descriptor(entry, crc))
        directory += _central_header(entry, crc, offset)
        offset += len(header) + entry.deflated_size + len(descriptor)
    yield directory + _end_of_directory(len(entries), len(directory), offset)


def _deflated(entry: Entry) -> Generator[bytes, None, int]:
    """Yields uncompressed blocks (RFC 1951, 3.2.4), as audio hardly shrinks. Returns the CRC."""
    crc = position = 0
    for chunk in entry.chunks:
        crc = zlib.crc32(chunk, crc)
        pieces: list[bytes | memoryview] = []
        rest = memoryview(chunk)
        while rest:
            if position % _MAX_BLOCK == 0:
                pieces.append(_block_header(min(entry.size - position, _MAX_BLOCK)))
            pieces.append(piece := rest[: _MAX_BLOCK - position % _MAX_BLOCK])
            rest, position = rest[len(piece) :], position + len(piece)
        yield b"".join(pieces)
    if position != entry.size:
        raise OSError(f"{entry.name} has {position} bytes, not {entry.size}")
    yield _block_header(0)
    return crc


def _block_header(length: int) -> bytes:
    return _BLOCK_HEADER.pack(length == 0, length, length ^ _MAX_BLOCK)


def _local_header(entry: Entry) -> bytes:
    """Its checksum and sizes are blank."""
    size, extra = (_MAX_32, _zip64_extra(0, 0)) if entry.is_zip64 else (0, b"")
    return b"PK\3\4" + _shared_fields(entry, 0, (size, size), extra) + entry.name.encode() + extra


def _data_descriptor(entry: Entry, crc: int) -> bytes:
    layout = "<IQQ" if entry.is_zip64 else "<III"
    return b"PK\7\x08" + struct.pack(layout, crc, entry.deflated_size, entry.size)


def _central_header(entry: Entry, crc: int, offset: int) -> bytes:
    sizes, extra = (entry.deflated_size, entry.size), b""
    if max(entry.deflated_size, offset) >= _MAX_32:
        extra = _zip64_extra(entry.size, entry.deflated_size, offset)
        sizes, offset = (_MAX_32, _MAX_32), _MAX_32
    start = b"PK\1\2" + struct.pack("<H", _MADE_ON_UNIX | _ZIP64_VERSION)
    end = struct.pack("<6xII", _MODE << 16, offset)
    return start + _shared_fields(entry, crc, sizes, extra) + end + entry.name.encode() + extra


def _shared_fields(entry: Entry, crc: int, sizes: tuple[int, int], extra: bytes) -> bytes:
    """What both of an entry's headers hold."""
    year, month, day, hour, minute, second = entry.modified.timetuple()[:6]
    time, date = hour << 11 | minute << 5 | second // 2, (year - 1980) << 9 | month << 5 | day
    method = _ZIP64_VERSION if extra else _VERSION, _HAS_DESCRIPTOR, zlib.DEFLATED
    return struct.pack("<5H3I2H", *method, time, date, crc, *sizes, len(entry.name), len(extra))


def _zip64_extra(*values: int) -> bytes:
    return struct.pack(f"<HH{len(values)}Q", 1, 8 * len(values), *values)


def _end_of_directory(count: int, size: int, offset: int) -> bytes:
    end = b"PK\5\6" + struct.pack("<4xHHII2x", count, count, size, min(offset, _MAX_32))
    if offset < _MAX_32:
        return end
    record = struct.pack("<HH8x4Q", _ZIP64_VERSION, _ZIP64_VERSION, count, count, size, offset)
    locator = b"PK\6\7" + struct.pack("<4xQI", offset + size, 1)
    return b"PK\6\6" + struct.pack("<Q", len(record)) + record + locator + end
