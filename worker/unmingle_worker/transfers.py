"""Moving a job's files between the storage and this host, reporting progress."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from unmingle.base.progress import Progress, Stage
from unmingle.jobs.storage import CHUNK_BYTES, Storage


def download(storage: Storage, key: str, copy: BinaryIO, advanced: Callable[[], None]) -> None:
    """Add to the copy what it still lacks, so that a second try goes on where the first broke."""
    with storage.open(key) as stream:
        stream.seek(copy.tell())
        while chunk := stream.read(CHUNK_BYTES):
            copy.write(chunk)
            advanced()


class ReportingFile(io.BufferedReader):
    """Reports as it is read, so that a cancel needn't wait until gigabytes are stored."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(io.FileIO(path))
        self._size = max(path.stat().st_size, 1)
        self._progress = progress

    def read(self, size: int | None = -1, /) -> bytes:
        self._progress(Stage.STORING, self.tell() / self._size)
        return super().read(size)
