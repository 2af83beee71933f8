"""Where audio is kept: streams under keys such as `jobs/ID/audio/0`."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname
from uuid import uuid4

from unmingle.base.errors import UnmingleError
from unmingle.jobs.extras import needing_extra
from unmingle.jobs.permissions import create_file, make_folder
from unmingle.output.folders import sync_to_disk

CHUNK_BYTES = 2**20


class Storage(Protocol):
    """Keys are made by unmingle, never by users.

    A missing key raises FileNotFoundError, and storage that fails raises another OSError.
    """

    def write(self, key: str, stream: BinaryIO) -> None:
        """Store the rest of the stream durably. Readers see all of it or nothing."""

    def create(self, key: str, content: bytes) -> None:
        """Store the content unless the key exists. Of several writers at once, one wins."""

    def open(self, key: str) -> BinaryIO:
        """A seekable stream, for the caller to close."""

    def read(self, key: str, span: range) -> Iterator[bytes]:
        """These bytes, which must be there, in chunks. No others are transferred."""

    def size(self, key: str) -> int:
        """The length in bytes."""

    def children(self, prefix: str) -> list[str]:
        """The names one level below a prefix. One that was emptied may linger."""

    def keys(self, prefix: str) -> list[str]:
        """Every key below a prefix, at any depth."""

    def remove(self, prefix: str) -> None:
        """Remove everything below a prefix, unfinished writes too. Safe to repeat."""


@dataclass(frozen=True)
class FileStorage:
    """Storage in a local folder."""

    root: Path

    def write(self, key: str, stream: BinaryIO) -> None:
        self._write_atomically(key, stream, os.replace)

    def create(self, key: str, content: bytes) -> None:
        with suppress(FileExistsError):
            self._write_atomically(key, BytesIO(content), os.link)

    def _write_atomically(
        self, key: str, stream: BinaryIO, commit: Callable[[Path, Path], None]
    ) -> None:
        path = self.root / key
        make_folder(path.parent)
        partial = path.with_name(f".{uuid4().hex}.partial")
        try:
            with create_file(partial) as file:
                shutil.copyfileobj(stream, file)
                file.flush()
                os.fsync(file.fileno())
            commit(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        for folder in Path(key).parents:  # Any of them may be new.
            sync_to_disk(self.root / folder)

    def open(self, key: str) -> BinaryIO:
        return (self.root / key).open("rb")

    def read(self, key: str, span: range) -> Iterator[bytes]:
        with self.open(key) as stream:
            yield from chunks_of(stream, span)

    def size(self, key: str) -> int:
        return (self.root / key).stat().st_size

    def children(self, prefix: str) -> list[str]:
        return sorted(path.name for path in (self.root / prefix).glob("*"))

    def keys(self, prefix: str) -> list[str]:
        folders = os.walk(self.root / prefix)
        paths = (Path(folder, name) for folder, _, names in folders for name in names)
        return sorted(path.relative_to(self.root).as_posix() for path in paths)

    def remove(self, prefix: str) -> None:
        while (self.root / prefix).exists():
            try:
                shutil.rmtree(self.root / prefix)
            except OSError as error:
                # Another process is removing it too, or a worker has just added a file.
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise


def chunks_of(stream: BinaryIO, span: range) -> Iterator[bytes]:
    stream.seek(span.start)
    for start in span[::CHUNK_BYTES]:
        yield stream.read(min(CHUNK_BYTES, span.stop - start))


def open_storage(url: str) -> Storage:
    if url.startswith("s3://"):
        with needing_extra("s3"):
            from unmingle.jobs.s3 import Bucket, S3Storage
        return S3Storage(Bucket.from_url(url))
    if not url.startswith("file:///"):
        raise UnmingleError(
            "invalid_setting",
            "UNMINGLE_STORAGE_URL must be file:///PATH or s3://KEY:SECRET@BUCKET/PREFIX.",
        )
    root = Path(url2pathname(urlsplit(url).path))
    make_folder(root)
    return FileStorage(root)


def is_full(error: BaseException) -> bool:
    """Whether a write failed for want of space."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_denied(error: BaseException) -> bool:
    """Whether the storage refused access."""
    return isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)


@contextmanager
def until_full() -> Iterator[None]:
    """Leave the block in silence if a write finds no space."""
    try:
        yield
    except OSError as error:
        if not is_full(error):
            raise
