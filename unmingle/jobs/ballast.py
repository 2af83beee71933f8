"""Disk space set aside for SQLite, which can't even open or delete a row on a full disk.

The ballast is a folder of files beside the database. A write that fails for want of space removes
one file at a time until it gets through, and then the ballast takes back whatever is free.
"""

import fcntl
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Protocol, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from unmingle.jobs import sqlite
from unmingle.jobs.permissions import create_file, make_folder
from unmingle.jobs.storage import is_full, until_full

_BLOCK_BYTES = 2**12
_FILE_BYTES = 2**17
_MOST_FILES = 16
_SHARE_OF_DISK = 1 / 8

# SQLite says FULL only of a write that got ENOSPC. A quota, or no inode left, gives the others.
_MAYBE_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN


class _HasEngine(Protocol):
    @property
    def engine(self) -> sa.Engine: ...


Result = TypeVar("Result")
Owner = TypeVar("Owner", bound=_HasEngine)
Arguments = ParamSpec("Arguments")


def with_ballast(engine: sa.Engine, transaction: Callable[[], Result]) -> Result:
    """Run a transaction, and again with more room for as long as it finds the disk full."""
    try:
        return transaction()
    except (DBAPIError, OSError) as error:
        if not (_maybe_full(error) and (folder := _folder(engine)) and folder.is_dir()):
            raise
    with _locked(folder, fcntl.LOCK_EX):
        try:
            while True:
                with suppress(DBAPIError):  # The log's own space may do, once it can be reused.
                    sqlite.checkpoint(engine, "RESTART")
                try:
                    return transaction()
                except (DBAPIError, OSError) as error:
                    if not (_maybe_full(error) and (files := sorted(folder.iterdir()))):
                        raise
                files[-1].unlink()
        finally:
            _fill(folder)


def uses_ballast(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """`with_ballast`, for a method that is one transaction on its object's engine."""

    @wraps(method)
    def run(owner: Owner, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return with_ballast(owner.engine, lambda: method(owner, *arguments, **keywords))

    return run


def refill_ballast(engine: sa.Engine) -> None:
    """Set aside what is missing, as far as there is room, unless a write is drawing on it."""
    if folder := _folder(engine):
        with until_full(), suppress(BlockingIOError):
            make_folder(folder)
            with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                _fill(folder)


def _folder(engine: sa.Engine) -> Path | None:
    return sqlite.beside(engine, "-ballast") if sqlite.is_sqlite(engine) else None


def _fill(folder: Path) -> None:
    count = round(shutil.disk_usage(folder).total * _SHARE_OF_DISK / _FILE_BYTES)
    with until_full():
        for number in range(min(count, _MOST_FILES)):
            path = folder / f"{number:02}"
            if not path.exists():
                create_file(path).close()
            # A block at a time, since ext4 refuses the whole of a larger write that doesn't fit.
            while (missing := _FILE_BYTES - path.stat().st_size) > 0:
                with path.open("ab") as file:
                    file.write(os.urandom(min(missing, _BLOCK_BYTES)))  # Zeros may be compressed.


def _maybe_full(error: DBAPIError | OSError) -> bool:
    if isinstance(error, OSError):
        return is_full(error)
    return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _MAYBE_FULL


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[None]:
    """So that no process refills what another has just freed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
