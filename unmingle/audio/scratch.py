"""Decoding files once, into scratch files from which any stretch can be read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from unmingle.audio.decoding import decode
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.tracks import FileTrack
from unmingle.progress import Progress
from unmingle.recording import Recording


@contextmanager
def decoded(
    files: Sequence[AudioFile], headers: Sequence[Header], folder: Path | None, progress: Progress
) -> Iterator[list[Recording]]:
    """One recording a file. Raises InputError.

    The scratch files take space in `folder`, or in the system's temporary folder, but have no name
    there, so even a killed process leaves none behind.
    """
    total = sum(header.length * header.channels for header in headers)
    done = 0
    with ExitStack() as stack:
        recordings: list[Recording] = []
        for file, header in zip(files, headers, strict=True):
            scratch = stack.enter_context(TemporaryFile(dir=folder))
            track = FileTrack(scratch, header.rate, header.channels)
            for block in decode(file, header):
                track.append(block)
                done += block.size
                progress("decoding", done / total)
            recordings.append(track)
        yield recordings
