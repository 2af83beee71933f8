"""`unmingle debleed` on the scenes named `podcast_*`: `python -m benchmarks.podcasts FOLDER`.

Talker n owns microphone n, which is saved as a 24-bit Broadcast WAV. The room tone's swing
is between the loudest and the quietest half second in which a file's own talker is silent.
"""

import argparse
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from scipy import ndimage

from benchmarks.contest import print_table
from benchmarks.meetings import Meeting
from tests.acceptance.processes import UNMINGLE
from tests.podcast import BEXT, chunks_of, sdr, write_bwf

_STEP_FRAMES = 50


def form_of(path: Path) -> tuple[object, ...]:
    info, bext = soundfile.info(path), chunks_of(path.read_bytes()).get(b"bext")
    return info.format, info.subtype, info.samplerate, info.channels, info.frames, bext == BEXT


def swing_db(track: np.ndarray, active: np.ndarray) -> float:
    silent = ~ndimage.maximum_filter1d(active, 2 * _STEP_FRAMES).reshape(-1, _STEP_FRAMES).any(1)
    return float(np.ptp(10 * np.log10(np.square(track).reshape(len(silent), -1).mean(1)[silent])))


def rows(meeting: Meeting, folder: Path) -> Iterator[list[str]]:
    channels = enumerate(meeting.mixture.T, 1)
    paths = [write_bwf(folder / f"talker {n}.wav", each, meeting.rate) for n, each in channels]
    for name, flags in ("plain", []), ("toned", ["--background-db", "0"]):
        command = [UNMINGLE, "debleed", *paths, "--out", folder / name, *flags]
        subprocess.run(command, check=True, capture_output=True)
    for own, path in enumerate(paths):
        plain, toned = (soundfile.read(folder / each / path.name)[0] for each in ("plain", "toned"))
        swings = (swing_db(x, meeting.active[own]) for x in (toned, meeting.background[:, own]))
        yield [
            f"{meeting.folder.name}, {path.stem}",
            f"{sdr(meeting.images[own, :, own], plain):.1f}",
            "yes" if form_of(folder / "plain" / path.name) == form_of(path) else "NO",
            *(f"{each:.1f}" for each in swings),
        ]


def every_row(suite: Path) -> Iterator[list[str]]:
    for scene in sorted(suite.glob("podcast_*")):
        with TemporaryDirectory() as folder:
            yield from rows(Meeting.load(scene), Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    header = [
        "File",
        "SDR",
        "Name, length, format and bext kept",
        "Room tone's swing",
        "The true one",
    ]
    print_table("Podcasts", header, every_row(parser.parse_args().folder))


if __name__ == "__main__":
    main()
