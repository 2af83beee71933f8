"""Parsing a multipart body in flat memory, with one file descriptor however many parts it has."""

import io
import os
from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TypeAlias, cast

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from unmingle.audio.files import AudioFile
from unmingle.base.errors import UnmingleError
from unmingle.jobs.disk import Disk
from unmingle_app.http.concurrency import in_own_thread

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Form: TypeAlias = dict[str, list[str | AudioFile]]
"""The fields and files that were sent under each name."""

MAX_FILES = 128
MAX_FIELDS = 64
MAX_FIELD_BYTES = 4096
MAX_HEADER_BYTES = 2**17
"""Of all parts together: room for the most files, each with a name of 255 characters."""


def boundary_of(content_type: str | None) -> bytes:
    media_type, parameters = parse_options_header(content_type)
    if media_type != b"multipart/form-data":
        raise UnmingleError(
            "not_multipart",
            "Send a multipart form, as `curl -F audio=@FILE` does, or JSON with an `audio_url`.",
        )
    if not (boundary := parameters.get(b"boundary")):
        raise _malformed("has no boundary in its Content-Type")
    return boundary


async def parse_form(
    body: AsyncIterator[bytes], boundary: bytes, spool: BinaryIO, disk: Disk
) -> Form:
    """The files are written to `spool`, one after another, and can be read while it is open."""

    def feed(parser: MultipartParser, chunk: bytes) -> None:
        disk.check_free(len(chunk))
        parser.write(chunk)

    builder = _FormBuilder(spool)
    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": builder.add_to_header_name,
                "on_header_value": builder.add_to_header_value,
                "on_header_end": builder.end_header,
                "on_headers_finished": builder.begin_content,
                "on_part_data": builder.add_to_content,
                "on_part_end": builder.end_content,
                "on_end": builder.end_form,
            },
        )
        async for chunk in body:
            await in_own_thread(partial(feed, parser, chunk))
    except FormParserError as error:
        raise _malformed("is not valid multipart data") from error
    if not builder.complete:
        raise UnmingleError("malformed_request", "The form is cut short. Send it again.")
    return dict(builder.form)


class _FormBuilder:
    """Builds the form from the pieces that the parser reports."""

    def __init__(self, spool: BinaryIO) -> None:
        self.form: Form = defaultdict(list)
        self.complete = False
        self._spool = spool
        self._files = self._fields = self._header_bytes = 0
        # Of the part that is being read:
        self._header_name = self._header_value = self._text = b""
        self._disposition: dict[bytes, bytes] = {}
        self._start = 0

    @property
    def _is_file(self) -> bool:
        return b"filename" in self._disposition

    def add_to_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += self._counted(data[start:end])

    def add_to_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += self._counted(data[start:end])

    def _counted(self, piece: bytes) -> bytes:
        self._header_bytes += len(piece)
        if self._header_bytes > MAX_HEADER_BYTES:
            raise _malformed(f"has more than {MAX_HEADER_BYTES:,} bytes of names and headers")
        return piece

    def end_header(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            _, self._disposition = parse_options_header(self._header_value)
        self._header_name = self._header_value = b""

    def begin_content(self) -> None:
        if b"name" not in self._disposition:
            raise _malformed("has a part without a name in its Content-Disposition")
        self._files += self._is_file
        self._fields += not self._is_file
        if self._files > MAX_FILES or self._fields > MAX_FIELDS:
            raise _malformed(f"has more than {MAX_FILES} files or {MAX_FIELDS} other fields")
        self._start = self._spool.tell()

    def add_to_content(self, data: bytes, start: int, end: int) -> None:
        if self._is_file:
            self._spool.write(memoryview(data)[start:end])
        elif len(self._text) + end - start <= MAX_FIELD_BYTES:
            self._text += data[start:end]
        else:
            raise _malformed(f"has a field of more than {MAX_FIELD_BYTES:,} bytes that is no file")

    def end_content(self) -> None:
        name, size = _decoded(self._disposition[b"name"]), self._spool.tell() - self._start
        # Browsers and HTTP libraries escape a name's quotation marks in this way.
        filename = _decoded(self._disposition.get(b"filename", b"")).replace("%22", '"')
        if filename or size:
            stream = cast(BinaryIO, _SpooledFile(self._spool, self._start, size))
            self.form[name].append(AudioFile(filename or name, stream))
        else:  # For an unused file input, browsers send what thus becomes a blank field.
            self.form[name].append(_decoded(self._text))
        self._disposition, self._text = {}, b""

    def end_form(self) -> None:
        self._spool.flush()
        self.complete = True


class _SpooledFile(io.RawIOBase):
    """One file's stretch of the spool, with a position of its own and no buffer."""

    def __init__(self, spool: BinaryIO, start: int, size: int) -> None:
        self._spool = spool
        self._start = start
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        if (left := self._size - self._position) <= 0:
            return b""
        count = left if size < 0 else min(size, left)
        content = os.pread(self._spool.fileno(), count, self._start + self._position)
        self._position += len(content)
        return content

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        target = memoryview(buffer).cast("B")
        content = self.read(len(target))
        target[: len(content)] = content
        return len(content)


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def _malformed(fault: str) -> UnmingleError:
    return UnmingleError("malformed_request", f"The form {fault}.")
