"""Decoding files once, into scratch files from which any stretch can be read."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, TypeVar

from unmingle.audio.blocks import Block, conformed
from unmingle.audio.decoding import Reader, decode, open_parts, read_header
from unmingle.audio.files import AudioFile, Header, Report
from unmingle.audio.refusals import undecodable
from unmingle.audio.tracks import FileTrack
from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording, blocks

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
    done, total = 0, 1

    def reach(number: int, seconds: float, shape: tuple[int, int] = (0, 0)) -> None:
        old = headers[number]
        rate, channels = max(old.rate, shape[0]), max(old.channels, shape[1])
        length = max(old.length * rate // old.rate, round(seconds * rate))
        if (rate, channels, length) != (old.rate, old.channels, old.length):
            headers[number] = replace(old, rate=rate, channels=channels, length=length, exact=False)
            admit(headers)
        progress(Stage.DECODING, min(done / total, 1))

    reports = [Report(partial(reach, number)) for number in range(len(files))]
    readers: list[list[Reader]] = [[] for _ in files]
    for number, file in enumerate(files):
        start = seconds = 0.0
        for reader in open_parts(file, reports[number]):
            readers[number].append(reader)
            for seconds in reader.survey():
                reach(number, start + seconds)
            start += seconds

    total = max(sum(header.length * header.channels for header in headers), 1)

    def fill(number: int, track: FileTrack, sound: Iterable[Block]) -> None:
        nonlocal done
        for samples in conformed(sound, track.rate, track.channels):
            reach(number, (track.length + len(samples)) / track.rate, (track.rate, track.channels))
            track.append(samples)
            done += samples.size

    with ExitStack() as stack:
        recordings: list[Recording] = []
        for number, (file, report) in enumerate(zip(files, reports, strict=True)):
            scratch: BinaryIO = io.BytesIO()
            track = FileTrack(scratch, 1, 0)
            for shape, run in groupby(decode(file.name, readers[number], report), Block.shape):
                if shape[0] > track.rate or shape[1] > track.channels:  # Start a wider copy.
                    old, outgrown = track, scratch
                    scratch = stack.enter_context(TemporaryFile(dir=folder))
                    track = FileTrack(scratch, max(old.rate, shape[0]), max(old.channels, shape[1]))
                    with outgrown:
                        fill(number, track, (Block(old.rate, each) for each, _ in blocks(old)))
                fill(number, track, run)
            if not track.length:
                raise undecodable(file.name, "it holds no sound")
            warnings = report.notices(file.name)
            headers[number] = Header(
                file.name, track.rate, track.channels, track.length, True, report.lossy, warnings
            )
            recordings.append(track)
        yield recordings, admit(headers)
