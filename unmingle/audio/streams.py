"""A part of a stream, in the form in which it is safe to hand to a C library."""

import io
from typing import BinaryIO


class Span:
    """`head`, and then bytes `start` to `stop` of a stream: a nameless file with its own position.

    An exception can't pass through the library, where a failed read would look like the end of a
    bad file. So it is kept for `raise_failure`.
    """

    def __init__(self, stream: BinaryIO, start: int, stop: int, head: bytes = b"") -> None:
        self._stream, self._start, self._head = stream, start, head
        self.size = len(head) + stop - start
        self._position = 0
        self._failure: BaseException | None = None

    def cut(self, start: int, stop: int, head: bytes | None = None) -> "Span":
        """Some of these bytes, after a new head if one is given."""
        shift = self._start - len(self._head)
        head = self._head[start:stop] if head is None else head
        return Span(self._stream, max(shift + start, self._start), shift + stop, head)

    def at(self, position: int, count: int) -> bytes:
        """Up to `count` bytes, for Python's own use. The position stays where it was."""
        if not 0 <= position < self.size:
            return b""
        head = self._head[position : position + count]
        self._stream.seek(self._start + max(position - len(self._head), 0))
        return head + self._stream.read(max(min(count, self.size - position) - len(head), 0))

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def read(self, count: int) -> bytes:
        try:
            content = self.at(self._position, count)
        except BaseException as failure:
            self._failure, content = failure, b""
        self._position += len(content)
        return content

    def raise_failure(self) -> None:
        """Raise what a read of the stream raised, if any did."""
        if self._failure is not None:
            raise self._failure
