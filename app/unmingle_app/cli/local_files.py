"""The files named on a command line, as the library takes them."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError

References = Annotated[
    list[Path] | None,
    typer.Option(
        "--reference", metavar="FILE...", readable=False, help="The true images, to score against."
    ),
]


def check_readable(paths: Sequence[Path]) -> None:
    """Raises InputError unless each is a file that can be read, and read again."""
    for path in paths:
        try:
            if not path.is_fifo():
                path.open("rb").close()
                continue
            reason = "it is a pipe. Save it to a file first"
        except IsADirectoryError:
            reason = "it is a folder. Name its files, or use separate --each"
        except OSError as error:
            reason = str(error.strerror).lower()
        raise InputError("unreadable_file", f"Can't read {path}: {reason}.")


def open_files(paths: Sequence[Path], stack: ExitStack) -> list[AudioFile]:
    """Each path open for reading, until the stack closes."""
    check_readable(paths)
    return [
        AudioFile(typer.format_filename(path), stack.enter_context(path.open("rb")))
        for path in paths
    ]
