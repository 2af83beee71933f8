"""Waiting out an outage of the database or the storage, so that it costs a job no attempt."""

import errno
import io
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from sqlalchemy.exc import DBAPIError, InterfaceError, InternalError, OperationalError

from unmingle.jobs.faults import out_of_space
from unmingle.jobs.storage import Storage
from worker.heartbeat import Interrupted

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Patience:
    """Calls an action until it gets through. Raises Interrupted if there is no point any more."""

    pointless: Callable[[], bool]
    waiting: Callable[[], None] = lambda: None
    """Called after each try that an outage spoiled."""

    def __call__(self, action: Callable[[], Result]) -> Result:
        told = False
        while True:
            try:
                return action()
            except (DBAPIError, OSError) as error:
                if not _may_pass(error):
                    raise
                if not told:
                    logger.warning("Waiting for the database or the storage: %s", error)
                    told = True
            if self.pointless():
                raise Interrupted
            self.waiting()
            time.sleep(RETRY_SECONDS)


def _may_pass(error: DBAPIError | OSError) -> bool:
    if isinstance(error, OSError):
        return not (isinstance(error, FileNotFoundError) or out_of_space(error))
    # PostgreSQL's end to the transaction of a frozen client is an InternalError.
    return isinstance(error, OperationalError | InterfaceError | InternalError)


class PatientReader(io.RawIOBase):
    """A stored file whose reads wait out an outage. A decoder would take one for a broken file."""

    def __init__(self, storage: Storage, key: str, patiently: Patience) -> None:
        self._stream: BinaryIO | None = None
        self._storage, self._key, self._patiently = storage, key, patiently
        self._size = patiently(lambda: storage.size(key))
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        view = memoryview(buffer).cast("B")
        chunk = self._patiently(lambda: self._read(len(view)))
        view[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _read(self, count: int) -> bytes:
        try:
            self._stream = self._stream or self._storage.open(self._key)
            self._stream.seek(self._position)
            return self._stream.read(count)
        except OSError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None
