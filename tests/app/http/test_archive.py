import io
import stat
import struct
import zipfile
import zlib
from datetime import datetime
from itertools import repeat

import numpy as np
import pytest

from unmingle_app.http.archive import Entry, zipped

MIB = 2**20
MODIFIED = datetime(2031, 12, 24, 18, 30, 58)


def read_forward(chunks):
    """Each entry's name and size, by the rules of Java's ZipInputStream, which can't seek."""
    pending = b""

    def take(count):
        nonlocal pending
        while len(pending) < count:
            pending += next(chunks)
        taken, pending = pending[:count], pending[count:]
        return taken

    while take(4) == b"PK\3\4":
        flags, method, name_length, extra_length = struct.unpack("<2xHH16xHH", take(26))
        name, extra = take(name_length).decode(), take(extra_length)
        assert (flags, method) == (8, zipfile.ZIP_DEFLATED)
        inflater, size, compressed = zlib.decompressobj(-15), 0, 0
        while not inflater.eof:
            piece = pending or next(chunks)
            size += len(inflater.decompress(piece))
            pending = inflater.unused_data
            compressed += len(piece) - len(pending)
        wide = compressed > 2**32 - 1
        assert wide == extra.startswith(b"\1\0")  # Which is what libarchive goes by.
        layout = struct.Struct("<4s4xQQ" if wide else "<4s4xII")
        assert layout.unpack(take(layout.size)) == (b"PK\7\x08", compressed, size)
        yield name, size


def zeros(name, mebibytes):
    return Entry(name, mebibytes * MIB, repeat(bytes(MIB), mebibytes), MODIFIED)


@pytest.mark.parametrize("chunk", [1000, 65535, MIB])
def test_it_reads_alike_from_its_start_and_from_its_directory(chunk):
    rng = np.random.default_rng(0)
    files = {f"{size}.bin": rng.bytes(size) for size in (0, 1, 65534, 65535, 65536, 2 * 65535, MIB)}
    entries = [
        Entry(name, len(data), [data[n : n + chunk] for n in range(0, len(data), chunk)], MODIFIED)
        for name, data in files.items()
    ]
    assert dict(read_forward(zipped(entries))) == {name: len(data) for name, data in files.items()}
    with zipfile.ZipFile(io.BytesIO(b"".join(zipped(entries)))) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files
        for info in archive.infolist():
            assert (info.create_system, stat.filemode(info.external_attr >> 16)) == (
                3,
                "-rw-r--r--",
            )
            assert datetime(*info.date_time) == MODIFIED


def test_an_entry_may_have_more_than_4_gib_and_start_past_them(tmp_path):
    entries = [zeros("huge", 4097), Entry("small", 4, [b"last"], MODIFIED)]

    def saved_with_holes(file):
        for chunk in zipped(entries):
            file.write(chunk) if len(chunk) < MIB else file.seek(len(chunk), io.SEEK_CUR)
            yield chunk

    with (tmp_path / "sparse.zip").open("w+b") as file:
        assert dict(read_forward(saved_with_holes(file))) == {"huge": 4097 * MIB, "small": 4}
        with zipfile.ZipFile(file) as archive:
            assert archive.getinfo("huge").file_size == 4097 * MIB
            assert archive.read("small") == b"last"


def test_an_entry_just_under_4_gib_is_not_zip64():
    assert next(zipped([zeros("large", 4095)])).endswith(b"\0\0large")


def test_a_file_that_comes_short_breaks_the_archive_off():
    with pytest.raises(OSError, match="3 bytes, not 4"):
        list(zipped([Entry("cut", 4, [b"abc"], MODIFIED)]))
