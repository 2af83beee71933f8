"""What separate recorders cost: a conversation on one clock, and with a late or fast second one."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from scipy import signal

from benchmarks import contest
from benchmarks.conversations import conversation
from simulation.arrays import RATE
from unmingle.audio.files import AudioFile
from unmingle.base.recording import Samples
from unmingle.pipeline.files import separate_files
from unmingle.pipeline.warm_up import warm_up
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options

HEADER = ("Seconds", "Late, ms", "Fast, ppm", "Found, ms", "Found, ppm", "SDR", "Loss", "Time")

CASES = {60: [(200, 0), (10_000, -200)], 600: [(0, 50)]}
"""For each length in seconds, how late and how fast the second recorder is."""


def recorded(images: Samples, late_ms: int, ppm: int) -> Samples:
    """(sources, samples) by another recorder. Resampled by FFT, which the product doesn't use."""
    length = images.shape[1]
    if ppm:
        images = np.stack([signal.resample(x, round(length * (1 + ppm / 1e6))) for x in images])
    return images[:, round(late_ms * RATE / 1000 * (1 + ppm / 1e6)) :]


def separated(first: Samples, second: Samples) -> Metrics:
    """Of two mono files, given as their (sources, samples) true images."""
    images = np.zeros((len(first), max(first.shape[1], second.shape[1]), 2), np.float32)
    images[:, : first.shape[1], 0], images[:, : second.shape[1], 1] = first, second
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder, files = Path(name), []
        for number, sound in enumerate([first.sum(axis=0), second.sum(axis=0), *images]):
            path = folder / f"{number}.wav"
            soundfile.write(path, sound, RATE, "FLOAT")
            files.append(AudioFile(path.name, stack.enter_context(path.open("rb"))))
        (folder / "out").mkdir()
        options = Options(sources=len(images))
        return separate_files(files[:2], files[2:], options, folder / "out", limits=Limits())


def sdr(metrics: Metrics) -> float:
    return float(np.mean([each.sdr for each in metrics.scores or [] if each.sdr is not None]))


def seconds_taken(metrics: Metrics) -> float:
    return metrics.timings["total"] - metrics.timings["scoring"]


def rows(corpus: Path, room: str) -> Iterator[list[str]]:
    for seconds, cases in CASES.items():
        talk = conversation(corpus, seconds, room)
        first, second = talk.images(0, talk.length).transpose(2, 0, 1)
        ideal = None
        for late_ms, ppm in [(0, 0), *cases]:
            metrics = separated(first, recorded(second, late_ms, ppm))
            ideal = ideal or metrics
            [_, found] = metrics.clocks or []
            yield [
                *map(str, (seconds, late_ms, ppm)),
                f"{found.offset_ms:.1f}",
                f"{found.drift_ppm:.3f}",
                f"{sdr(metrics):.2f}",
                f"{sdr(ideal) - sdr(metrics):.2f}",
                f"{seconds_taken(metrics) / seconds_taken(ideal):.2f}x",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--room", default="mird360", help="default: mird360")
    arguments = parser.parse_args()
    warm_up()
    title = (
        f"Two recorders in {arguments.room}. SDR and loss in dB; loss and time against one clock"
    )
    contest.print_table(title, HEADER, rows(arguments.corpus, arguments.room))


if __name__ == "__main__":
    main()
