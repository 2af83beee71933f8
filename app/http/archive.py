"""A zip of stored files, made as it is sent."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from app.http.download import chunks
from unmingle.jobs.storage import Storage


class _Outbox:
    """A file that can't seek, so that ZipFile never goes back to what has been sent."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes, /) -> int:
        self._pieces.append(data)
        return len(data)

    def flush(self) -> None: ...

    def close(self) -> None: ...

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def zipped(storage: Storage, sizes: Mapping[str, int], date: datetime) -> Iterator[bytes]:
    """The files under the keys of `sizes`, uncompressed: float audio hardly shrinks."""
    outbox = _Outbox()
    with ZipFile(outbox, "w") as archive:
        for key, size in sizes.items():
            entry = ZipInfo(PurePosixPath(key).name, date.timetuple()[:6])
            entry.file_size = size  # Tells ZipFile whether the entry needs ZIP64.
            with archive.open(entry, "w") as member:
                for chunk in chunks(storage, key, range(size)):
                    member.write(chunk)
                    yield outbox.take()
    yield outbox.take()
