"""Long and full-band recordings: memory, time, and whether each talker keeps one track."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal
from scipy.optimize import linear_sum_assignment

import unmingle
from benchmarks import contest, conversations
from benchmarks.corpus import load_scenes
from benchmarks.processes import UNMINGLE, usage
from simulation.conversation import Conversation, converse
from unmingle.base.recording import Recording, Samples, blocks

Errors = NDArray[np.float64]
"""(talkers, 1 + tracks): each talker's energy, then that of their difference from each track."""


def errors(true: Samples, found: Samples) -> Errors:
    true, found = (each.reshape(len(each), -1).astype(float) for each in (true, found))
    energies = np.vecdot(true, true)[:, None]
    return np.hstack([energies, energies - 2 * true @ found.T + np.vecdot(found, found)])


def best_permutation(errors: Errors) -> NDArray[np.int64]:
    return linear_sum_assignment(errors[:, 1:])[1]


def sdrs(errors: Errors, permutation: NDArray[np.int64] | None = None) -> NDArray[np.float64]:
    permutation = best_permutation(errors) if permutation is None else permutation
    return 10 * np.log10(errors[:, 0] / errors[np.arange(len(permutation)), 1 + permutation])


def separated(talk: Conversation, method: str, stop: int | None = None) -> tuple[Samples, Samples]:
    true = talk.images(0, stop or talk.length)
    return true, unmingle.separate(true.sum(axis=0), talk.rate, talk.talkers, method).images


def write(talk: Recording, path: Path) -> None:
    with soundfile.SoundFile(path, "w", talk.rate, talk.channels, "PCM_24") as file:
        for block, _ in blocks(talk):
            file.write(block)


def errors_by_minute(talk: Conversation, out: Path) -> list[Errors]:
    files, minutes = sorted(out.glob("source_*.wav")), []
    for start in range(0, talk.length, 60 * talk.rate):
        stop = min(start + 60 * talk.rate, talk.length)
        found = [soundfile.read(f, start=start, stop=stop, dtype="float32")[0] for f in files]
        minutes.append(errors(talk.images(start, stop), np.stack(found)))
    return minutes


def through_the_command(talk: Conversation, method: str) -> tuple[float, float, list[Errors]]:
    """The seconds and peak MiB of the command, and each minute's errors."""
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "talk.wav"), Path(folder, "out")
        write(talk, path)
        arguments = ["separate", path, "--sources", talk.talkers, "--method", method, "--out", out]
        return *usage(UNMINGLE, *arguments), errors_by_minute(talk, out)


def hour(corpus: Path, method: str) -> Iterator[list[str]]:
    talk = conversations.full_band_conversation(corpus, 3600)
    short_seconds, short_mib, _ = through_the_command(
        replace(talk, length=talk.length // 10), method
    )
    seconds, mib, minutes = through_the_command(talk, method)
    yield ["Peak memory, 6 and 60 minutes", f"{short_mib:.0f} and {mib:.0f} MiB"]
    yield ["Time, 6 and 60 minutes", f"{short_seconds:.1f} and {seconds:.1f} s"]
    yield ["Times as fast as real time", f"{3600 / seconds:.1f}"]
    permutation = best_permutation(sum(minutes))
    swapped = sum((best_permutation(minute) != permutation).any() for minute in minutes)
    yield ["Minutes that another permutation fits better", str(swapped)]
    yield ["SDR of the hour", f"{sdrs(sum(minutes)).mean():.2f} dB"]
    alone = sdrs(errors(*separated(talk, method, 180 * talk.rate))).mean()
    within = sdrs(sum(minutes[:3]), permutation).mean()
    yield ["SDR of its first 3 minutes, in it and alone", f"{within:.2f} and {alone:.2f} dB"]


def moving(corpus: Path, method: str) -> Iterator[list[str]]:
    voices = conversations.voices_in(corpus)[:3]
    still = converse(voices, conversations.simulated_room(), 180)
    before = sdrs(errors(*separated(still, method)))
    for talker in range(3):
        positions = conversations.POSITIONS.copy()
        positions[talker, 0] += 0.2
        moved = converse(voices, conversations.simulated_room(positions), 180)
        after = sdrs(errors(*separated(still.until(90, moved), method)))
        figures = f"{before[talker]:.2f} and {after[talker]:.2f} dB"
        yield [f"SDR of talker {talker + 1}, sitting still and moving 20 cm halfway", figures]


def late(corpus: Path, method: str) -> Iterator[list[str]]:
    talk = conversations.conversation(corpus, 600).without(0, 100, 400).without(2, 0, 570)
    figures = ", ".join(f"{each:.2f}" for each in sdrs(errors(*separated(talk, method))))
    yield ["SDR of one away for 5 of 10 minutes, one present, one only in the last 30 s", figures]


def highs(corpus: Path, method: str) -> Iterator[list[str]]:
    true, found = separated(conversations.full_band_conversation(corpus, 60), method)
    above = signal.butter(12, 8000, "highpass", fs=conversations.FULL_RATE, output="sos")
    filtered = (signal.sosfilt(above, each, axis=1) for each in (true, found))
    figures = sdrs(errors(*filtered), best_permutation(errors(true, found)))
    yield ["Each talker's SDR above 8 kHz", ", ".join(f"{each:.2f}" for each in figures)]


def resampled(corpus: Path, method: str) -> Iterator[list[str]]:
    results = []
    for scene in load_scenes(corpus, ["sisec"]):
        for factor in (1, 3):
            true = signal.resample_poly(scene.images, factor, 1, axis=1)
            arguments = true.sum(axis=0), factor * scene.rate, scene.sources, method
            runs = [contest.timed(unmingle.separate, *arguments) for _ in range(4)]
            seconds = np.median([seconds for _, seconds in runs[1:]])
            results.append([sdrs(errors(true, runs[0][0].images)).mean(), seconds])
    low, high = np.reshape(results, (-1, 2, 2)).mean(axis=0)
    yield ["SDR of `sisec` at 16 and 48 kHz", f"{low[0]:.2f} and {high[0]:.2f} dB"]
    yield ["Time at 48 kHz over that at 16", f"{high[1] / low[1]:.2f}"]


PARTS: dict[str, Callable[[Path, str], Iterator[list[str]]]] = {
    part.__name__: part for part in (resampled, highs, moving, late, hour)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--method", default="best")
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    arguments = parser.parse_args()
    rows = (
        row for name in arguments.parts for row in PARTS[name](arguments.corpus, arguments.method)
    )
    contest.print_table(f"Long recordings, by {arguments.method}", ["Measure", "Figure"], rows)


if __name__ == "__main__":
    main()
