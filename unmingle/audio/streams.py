"""A part of a stream, in the form in which it is safe to hand to a C library."""

import io
from typing import BinaryIO


class Span:
    """Bytes `start` to `stop` of a stream, as a nameless file with its own position.

    An exception can't pass through the library, where a failed read would look like the end of a
    bad file. So it is kept for `raise_failure`.
    """

    def __init__(self, stream: BinaryIO, start: int, stop: int) -> None:
        self._stream = stream
        self._start = start
        self.size = stop - start
        self._position = 0
        self._failure: BaseException | None = None

    @property
    def exhausted(self) -> bool:
        return self._position >= self.size

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def read(self, count: int) -> bytes:
        if self.exhausted:
            return b""
        try:
            self._stream.seek(self._start + self._position)
            content = self._stream.read(min(count, self.size - self._position))
        except BaseException as failure:
            self._failure = failure
            return b""
        self._position += len(content)
        return content

    def at(self, position: int, count: int) -> bytes:
        """Up to `count` bytes, for Python's own use. The position stays where it was."""
        if not 0 <= position < self.size:
            return b""
        self._stream.seek(self._start + position)
        return self._stream.read(min(count, self.size - position))

    def raise_failure(self) -> None:
        """Raise what a read of the stream raised, if any did."""
        if self._failure is not None:
            raise self._failure
