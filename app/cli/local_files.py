"""The files named on a command line, as the library takes them."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from unmingle.audio.files import AudioFile
from unmingle.errors import InputError

References = Annotated[
    list[Path] | None,
    typer.Option(
        "--reference",
        metavar="FILE...",
        exists=True,
        dir_okay=False,
        help="The true images, to score against.",
    ),
]


def open_files(paths: Sequence[Path], stack: ExitStack) -> list[AudioFile]:
    """Each path open for reading, until the stack closes."""
    for path in paths:
        if not path.is_file():
            raise InputError("undecodable_audio", f"{path} is a pipe. Save it to a file first.")
    names = map(typer.format_filename, paths)
    return [
        AudioFile(name, stack.enter_context(path.open("rb")))
        for name, path in zip(names, paths, strict=True)
    ]
