"""A part of a stream, in the form in which it is safe to hand to a C library."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

STRAY_BYTES = 1024
"""Fewer unused bytes than this are not worth a warning, or a search for sound."""
_STEP = 2**18


class Span:
    """`head`, and then bytes `start` to `stop` of a stream: a nameless file with its own position.

    An exception can't pass through the library, where a failed read would look like the end of a
    bad file. So it is kept for `raise_failure`.
    """

    def __init__(self, stream: BinaryIO, start: int, stop: int, head: bytes = b"") -> None:
        self._stream, self._start, self._head = stream, start, head
        self.size = len(head) + stop - start
        self.patches: dict[int, bytes] = {}
        """Bytes that stand in for the stream's own, by their place in it."""
        self._position = 0
        self._failure: BaseException | None = None

    def cut(self, start: int, stop: int, head: bytes | None = None) -> "Span":
        """Some of these bytes, after a new head if one is given."""
        shift = self._start - len(self._head)
        head = self._head[start:stop] if head is None else head
        span = Span(self._stream, max(shift + start, self._start), shift + stop, head)
        span.patches = self.patches
        return span

    def patch(self, position: int, content: bytes) -> None:
        self.patches = self.patches | {self._start - len(self._head) + position: content}

    def at(self, position: int, count: int) -> bytes:
        """Up to `count` bytes, for Python's own use. The position stays where it was."""
        if not 0 <= position < self.size:
            return b""
        head = self._head[position : position + count]
        self._stream.seek(start := self._start + max(position - len(self._head), 0))
        content = self._stream.read(max(min(count, self.size - position) - len(head), 0))
        for place, patch in self.patches.items():
            if -len(patch) < (at := place - start) < len(content):
                patch = patch[max(-at, 0) : len(content) - at]
                content = content[: max(at, 0)] + patch + content[max(at, 0) + len(patch) :]
        return head + content

    def find(self, pattern: re.Pattern[bytes], start: int, stop: int) -> Iterator[int]:
        """Where a pattern of a few bytes is found."""
        for at in range(start, min(stop, self.size), _STEP):
            found = pattern.finditer(self.at(at, min(_STEP + 32, stop - at)))
            yield from (at + each.start() for each in found if each.start() < _STEP)

    def filled(self) -> int:
        """The size without the zeros at the end."""
        for at in reversed(range(0, self.size, _STEP)):
            if content := self.at(at, _STEP).rstrip(b"\0"):
                return at + len(content)
        return 0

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
