"""Decoding files once, into scratch files from which any stretch can be read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

from unmingle.audio import compressed
from unmingle.audio.decoding import decode, read_header
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.tracks import FileTrack
from unmingle.progress import Progress
from unmingle.recording import Recording

Verdict = TypeVar("Verdict")


@contextmanager
def decoded(
    files: Sequence[AudioFile],
    admit: Callable[[Sequence[Header]], Verdict],
    folder: Path | None,
    progress: Progress,
) -> Iterator[tuple[list[Recording], Verdict]]:
    """One recording a file, and what `admit` says of their true shapes. Raises InputError.

    `admit` sees the headers first, and again whenever a file proves longer than was known, so it
    can refuse a small file that expands before that fills the disk.

    The scratch files take space in `folder`, or in the system's temporary folder, but have no name
    there, so even a killed process leaves none behind.
    """
    headers = [read_header(file) for file in files]
    admit(headers)

    def reach(number: int, length: int) -> None:
        if length > headers[number].length:
            headers[number] = replace(headers[number], length=length)
            admit(headers)

    for number, file in enumerate(files):
        if not headers[number].exact:
            for length in compressed.lengths(file, headers[number]):
                reach(number, length)
                progress("decoding", 0)

    total = sum(header.length * header.channels for header in headers)
    done = 0
    with ExitStack() as stack:
        recordings: list[Recording] = []
        for number, file in enumerate(files):
            header = headers[number]
            scratch = stack.enter_context(TemporaryFile(dir=folder))
            track = FileTrack(scratch, header.rate, header.channels)
            warnings = list(header.warnings)
            for block in decode(file, header, warnings.append):
                reach(number, track.length + len(block))
                track.append(block)
                done += block.size
                progress("decoding", min(done / total, 1))
            headers[number] = replace(
                header, length=track.length, exact=True, warnings=tuple(warnings)
            )
            recordings.append(track)
        yield recordings, admit(headers)
