"""Reading an object as a file."""

import errno
import io
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from unmingle.jobs.s3.errors import as_os_errors

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class ObjectReader(io.RawIOBase):
    """Its first `size` bytes. Consecutive reads share one streamed GET. A seek sends nothing."""

    def __init__(self, get_object: Callable[..., Any], size: int) -> None:
        self._get_object, self._size = get_object, size
        self._position = 0
        self._body: Any = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        if position != self._position:
            self._disconnect()
            self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        if self._position >= self._size:
            return 0
        if self._body is not None:
            with suppress(OSError):  # Servers hang up on a slow reader, so ask once for the rest.
                return self._receive(buffer)
        self._body = self._get_object(Range=f"bytes={self._position}-{self._size - 1}")["Body"]
        return self._receive(buffer)

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _receive(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer).cast("B")
        try:
            with as_os_errors():
                chunk = self._body.read(len(view))
        except OSError:
            self._disconnect()
            raise
        view[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)

    def _disconnect(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None
