"""Files that a user names by their paths."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from unmingle.audio.decoding import FORMATS
from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError

_SUFFIXES = {*FORMATS, "wave", "bwf", "rf64", "aif", "aifc", "oga", "m4b", "m4v", "mka", "mts"}


def check_readable(paths: Sequence[Path]) -> None:
    """Raises InputError unless each is a file that can be read, and read again."""
    for path in paths:
        try:
            if not path.is_fifo():
                path.open("rb").close()
                continue
            reason = "it is a pipe. Save it to a file first"
        except IsADirectoryError:
            reason = "it is a folder. Name its files, or use --each"
        except OSError as error:
            reason = str(error.strerror).lower()
        raise InputError("unreadable_file", f"Can't read {path}: {reason}.")


def open_files(paths: Sequence[Path], stack: ExitStack) -> list[AudioFile]:
    """Each path open for reading, until the stack closes."""
    check_readable(paths)
    return [AudioFile(as_text(path), stack.enter_context(path.open("rb"))) for path in paths]


def subfolders(top: Path) -> Iterator[Path]:
    """It and those below it, in order, but for hidden ones and links. One may be unreadable."""
    yield top
    for path in _entries(top):
        if path.is_dir() and not path.is_symlink():
            yield from subfolders(path)


def audio_files(folder: Path) -> list[Path]:
    """Those that are named as audio or video. Numbers in names count by their value."""
    named = (path for path in _entries(folder) if path.suffix[1:].lower() in _SUFFIXES)
    return [path for path in named if not path.is_dir()]


def _entries(folder: Path) -> list[Path]:
    def order(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.stem), path.name

    try:
        return sorted((each for each in folder.iterdir() if each.name[0] != "."), key=order)
    except OSError:
        return []


def as_text(path: str | Path) -> str:
    """A file's name needn't be valid text."""
    return os.fsencode(path).decode(errors="replace")
