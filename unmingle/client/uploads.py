"""What `Client.submit` takes for a file, as parts of a form that can be sent again."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

from unmingle.audio.paths import as_text
from unmingle.base.progress import Progress, Stage, part

Content: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes]
"""A path, or the file itself. A file object is read from its start if it can seek."""
File: TypeAlias = Content | tuple[str, bytes | IO[bytes]]
"""With a name of your choice, if it is a pair."""
_BYTES = (bytes, bytearray, memoryview)


def as_list(files: File | Iterable[File] | None) -> list[File]:
    given: Any = files
    named = isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str)
    if (named and _is_content(given[1])) or _is_content(given):
        return [given]
    return [given] if isinstance(given, str | os.PathLike) else list(given or [])


def _is_content(value: object) -> bool:
    return isinstance(value, _BYTES) or hasattr(value, "read")


@contextmanager
def form_parts(
    fields: Iterable[tuple[str, File]], progress: Progress
) -> Iterator[list[tuple[str, tuple[str, "_Reporting"]]]]:
    """Each field's name, with its file's name and stream. The user's own streams stay open."""
    with ExitStack() as stack:
        opened = [(field, *stack.enter_context(_opened(file, field))) for field, file in fields]
        sizes = [stream.seek(0, os.SEEK_END) for _, _, stream in opened]
        parts, sent = [], 0
        for (field, name, stream), size in zip(opened, sizes, strict=True):
            report = part(progress, sent, sum(sizes) or 1, size)
            parts.append((field, (name, _Reporting(stream, size, report))))
            sent += size
        yield parts


@contextmanager
def _opened(file: File, field: str) -> Iterator[tuple[str, IO[bytes]]]:
    name, content = file if isinstance(file, tuple) else (None, file)
    with ExitStack() as stack:
        if isinstance(content, str | os.PathLike):
            content = stack.enter_context(Path(content).open("rb"))
        stream = io.BytesIO(content) if isinstance(content, _BYTES) else content
        own = getattr(stream, "name", None)
        name = name or (as_text(Path(own).name) if isinstance(own, str) else field)
        if not stream.seekable():
            shutil.copyfileobj(stream, stream := stack.enter_context(TemporaryFile()))
        yield name, stream


class _Reporting:
    def __init__(self, stream: IO[bytes], size: int, progress: Progress) -> None:
        self.seek, self.tell = stream.seek, stream.tell
        self._stream, self._size, self._progress = stream, size or 1, progress

    def read(self, size: int = -1) -> bytes:
        self._progress(Stage.UPLOADING, self.tell() / self._size)
        return self._stream.read(size)
