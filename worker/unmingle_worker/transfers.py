"""Copying a job's files from the storage to this host."""

from collections.abc import Callable
from typing import BinaryIO

from unmingle.jobs.storage import CHUNK_BYTES, Storage


def download(storage: Storage, key: str, copy: BinaryIO, advanced: Callable[[], None]) -> None:
    """Add to the copy what it still lacks, so that a second try goes on where the first broke."""
    with storage.open(key) as stream:
        stream.seek(copy.tell())
        while chunk := stream.read(CHUNK_BYTES):
            copy.write(chunk)
            advanced()
