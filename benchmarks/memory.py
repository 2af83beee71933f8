"""The predicted memory, against the peak of a whole process that separates.

Each job runs in a fresh process with a worker's imports, from files to files. The recordings are
made up. They fill nearly every bin, which takes the most memory. It fails if a prediction is under
the peak or over twice it, or if the results take more room than predicted. Linux only.
"""

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile
from scipy import signal

from benchmarks import contest
from simulation.instruments import ensemble
from unmingle.base.recording import Samples
from unmingle.schema.metrics import InputFacts, Metrics
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.request import parse_options

MIB = 2**20
EXTRAS = ("auto", "references", "previews", "files", "music", "turns", "spare", "dropout")
"""`files` is one for each microphone. `spare` has half of the sources asked for. With `turns`, they
take turns, each from four positions, and with `dropout` a microphone is off for a while."""

_MEASURED = """
import pickle, sys
from pathlib import Path
import unmingle_worker.attempt
from unmingle.audio.files import AudioFile
from unmingle.base.allocator import reusing_memory
from unmingle.schema.limits import Limits
from unmingle.pipeline.files import separate_files
from unmingle.pipeline.products import Products

audio, references, options, folder, previews = pickle.load(sys.stdin.buffer)
files = ([AudioFile(path.name, path.open("rb")) for path in each] for each in (audio, references))
limits = Limits(max_memory_bytes=2**40, max_work=1e20)
products = Products.ALL if previews else Products.TRACKS
with reusing_memory():
    separate_files(*files, options, folder, limits=limits, products=products)
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""
"""getrusage would not do: its peak starts at that of the parent."""


@dataclass(frozen=True)
class Job:
    channels: int
    rate: int
    seconds: float
    sources: int
    method: str
    threads: int
    extras: str = ""
    """Any of `EXTRAS`."""
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        settings = (f"{name}={value}" for name, value in self.settings.items())
        return " ".join([self.method, *settings, self.extras]).strip()

    @property
    def options(self) -> Options:
        sources = "auto" if "auto" in self.extras else self.sources
        return parse_options({"sources": sources, "method": self.method, **self.settings})

    @property
    def length(self) -> int:
        return round(self.seconds * self.rate)

    @property
    def facts(self) -> InputFacts:
        return InputFacts.of(self.rate, self.channels, self.length)


JOBS = [
    Job(2, 8000, 0.5, 1, "mask", 1),
    Job(2, 8000, 0.5, 2, "best", 1),
    Job(2, 16_000, 10, 3, "best", 2, "references previews"),
    Job(2, 16_000, 10, 3, "best", 16, "auto"),
    Job(2, 48_000, 60, 3, "best", 2),
    Job(2, 48_000, 60, 3, "best", 16),
    Job(2, 48_000, 150, 2, "best", 1, "previews files"),
    Job(2, 16_000, 32, 8, "best", 16),
    Job(2, 16_000, 70, 3, "best", 4, "turns"),
    Job(2, 44_100, 32, 3, "best", 4, "music"),
    Job(2, 44_100, 32, 3, "spatial", 4, "music"),
    Job(2, 192_000, 30, 1, "best", 8, "previews"),
    Job(4, 16_000, 20, 6, "best", 2, "spare"),
    Job(8, 48_000, 20, 4, "best", 8, "references"),
    Job(16, 16_000, 30, 2, "best", 16),
    Job(12, 16_000, 60, 2, "best", 6, "turns"),
    Job(6, 48_000, 40, 3, "best", 2, "dropout files"),
    Job(32, 8000, 12, 3, "best", 4, "auto"),
    Job(32, 192_000, 0.5, 6, "best", 2),
    Job(6, 16_000, 200, 12, "best", 2, "turns"),
    Job(2, 48_000, 130, 4, "spatial", 2, "turns"),
    Job(2, 96_000, 65, 4, "spatial", 16),
    Job(3, 8000, 30, 5, "spatial", 8, settings={"window_ms": 16, "hop_ms": 1}),
    Job(4, 48_000, 4, 8, "spatial", 2, settings={"window_ms": 1024, "hop_ms": 512}),
    Job(8, 96_000, 40, 2, "spatial", 1, "files", {"format": "flac"}),
    Job(32, 48_000, 4, 3, "spatial", 4, "dropout"),
    Job(16, 48_000, 5, 2, "spatial", 16, "references"),
    Job(24, 22_050, 6, 3, "spatial", 2, "music"),
    Job(32, 48_000, 12, 1, "spatial", 16, "references previews"),
    Job(2, 48_000, 70, 3, "ssdc", 2),
    Job(4, 16_000, 40, 8, "ssdc", 16, settings={"aligner": "sawada"}),
    Job(32, 48_000, 3, 8, "ssdc", 4),
    Job(5, 8000, 34, 8, "bayes", 16, settings={"window_ms": 16, "sweeps": 10}),
    Job(8, 8000, 0.5, 8, "bayes", 16, settings={"window_ms": 16, "sweeps": 20_000}),
    Job(2, 16_000, 10, 4, "map", 8, "references"),
    Job(2, 192_000, 20, 2, "mask", 16, "auto", {"window_ms": 1024}),
    Job(8, 48_000, 30, 1, "mask", 2, "auto"),
    Job(2, 8000, 1800, 8, "mask", 2, "previews", {"window_ms": 32, "hop_ms": 16}),
]


def drawn_jobs(seed: int, count: int) -> Iterator[Job]:
    """Jobs at random, to which the model can't have been fitted. Slow ones are drawn again."""
    rng = np.random.default_rng(seed)

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    while count:
        method = pick("best", "best", "best", "spatial", "spatial", "ssdc", "bayes", "map", "mask")
        settings = {"sweeps": 10} if method == "bayes" else {}
        if rng.random() < 0.4:
            window = pick(16, 64, 160, 512, 1024)
            settings |= {"window_ms": window, "hop_ms": window / pick(2, 4, 16)}
        job = Job(
            pick(2, 2, 2, 3, 4, 6, 8, 12, 20, 32),
            pick(8000, 16_000, 22_050, 44_100, 48_000, 96_000, 192_000),
            pick(0.5, 2, 5, 15, 31, 45, 80),
            int(rng.integers(1, 9)),
            method,
            pick(1, 2, 3, 6, 12, 16),
            " ".join(extra for extra in EXTRAS if rng.random() < 0.2),
            settings,
        )
        plan = JobCost.of(job.options, job.facts).plan
        points = plan.bins * (job.length / plan.hop + 64 + job.channels) * job.channels
        scorable = "references" not in job.extras or job.sources * job.channels <= 32
        if scorable and points * job.sources < 1e8:
            count -= 1
            yield job


def images(job: Job) -> Iterator[Samples]:
    """Bursts of noise as long as syllables, or instruments, each from its own place in a room."""
    rng = np.random.default_rng(0)
    talkers = (job.sources + 1) // 2 if "spare" in job.extras else job.sources
    taps, step = job.rate // 20, job.rate // 5

    def heard(dry: Samples, lag: float) -> Samples:
        response = rng.normal(size=(taps, job.channels)) * np.geomspace(1, 0.01, taps)[:, None]
        response /= np.sqrt(taps)
        arrivals = job.rate * (0.001 + np.linspace(0, lag, job.channels))
        response[arrivals.astype(int), range(job.channels)] += 1
        response = signal.lfilter(signal.firwin(101, 0.9, window=("kaiser", 9)), 1, response, 0)
        return signal.oaconvolve(dry[:, None], response.astype(np.float32), axes=0)[: len(dry)]

    for talker, lag in enumerate(np.linspace(-0.0008, 0.0008, talkers)):
        dry = 0.01 * rng.standard_normal(job.length, np.float32)
        if "music" in job.extras:
            dry = 0.1 * dry + 0.05 * ensemble(rng, 1, job.length, job.rate)[0].astype(np.float32)
        else:
            loudness = np.exp(2.5 * np.minimum(rng.normal(size=job.length // step + 1), 0.7))
            dry *= np.repeat(loudness.astype(np.float32), step)[: job.length]
        if "turns" in job.extras:
            dry *= np.arange(job.length) // (2 * job.rate) % talkers == talker
        stretches = np.array_split(dry, 4 if "turns" in job.extras else 1)
        yield np.concatenate([heard(each, lag + 1e-4 * n) for n, each in enumerate(stretches)])


def write_inputs(job: Job, folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of the recording, and those of the references."""

    def written(name: str, samples: Samples) -> Path:
        soundfile.write(folder / name, samples, job.rate, "FLOAT")
        return folder / name

    mixture, references = np.zeros((job.length, job.channels), np.float32), []
    for number, image in enumerate(images(job)):
        mixture += image
        if "references" in job.extras:
            references.append(written(f"reference_{number}.wav", image))
    if "dropout" in job.extras:
        mixture[job.length // 2 : job.length * 3 // 4, -1] = 0
    parts = mixture.T if "files" in job.extras else [mixture]
    return [written(f"audio_{number}.wav", part) for number, part in enumerate(parts)], references


@dataclass(frozen=True)
class Measurement:
    peak: int
    stored: int
    sources: int
    references: int


def measure(job: Job) -> Measurement:
    with TemporaryDirectory() as scratch:
        audio, references = write_inputs(job, Path(scratch))
        (folder := Path(scratch, "results")).mkdir()
        kib = subprocess.check_output(
            [sys.executable, "-c", _MEASURED],
            input=pickle.dumps((audio, references, job.options, folder, "previews" in job.extras)),
            env=os.environ | {"UNMINGLE_THREADS": str(job.threads)},
        )
        metrics = Metrics.model_validate_json((folder / "metrics.json").read_bytes())
        stored = sum(path.stat().st_size for path in folder.iterdir())
    return Measurement(1024 * int(kib), stored, len(metrics.sources), len(references))


def predict(job: Job, measured: Measurement) -> tuple[int, int]:
    """Memory and stored bytes. A job that counts is checked before that and after it."""
    counted = job.options.model_copy(update={"sources": measured.sources})
    before, after = (
        JobCost.of(each, job.facts, measured.references, job.threads)
        for each in (job.options, counted)
    )
    return max(before.memory_bytes, after.memory_bytes), after.output_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drawn", type=int, metavar="N", help="run N random jobs, not the list")
    parser.add_argument("--seed", type=int, default=0, help="of those; default: 0")
    given = parser.parse_args()
    jobs = list(drawn_jobs(given.seed, given.drawn)) if given.drawn else JOBS
    ratios, rooms = [], []

    def row(job: Job) -> list[str]:
        measured = measure(job)
        memory, room = predict(job, measured)
        ratios.append(memory / measured.peak)
        rooms.append(room / measured.stored)
        shape = job.channels, job.rate, job.seconds, measured.sources, job.threads, job
        sizes = f"{memory / MIB:,.0f}", f"{measured.peak / MIB:,.0f}", f"{ratios[-1]:.2f}"
        return [*map(str, shape), *sizes, f"{room / MIB:,.1f}", f"{measured.stored / MIB:,.1f}"]

    header = ["Channels", "Hz", "Seconds", "Sources", "Threads", "Job"]
    header += ["Predicted, MiB", "Peak, MiB", "Ratio", "Room predicted, MiB", "Stored, MiB"]
    contest.print_table("Memory", header, map(row, jobs))
    print(f"Over {len(jobs)} jobs the ratio is from {min(ratios):.2f} to {max(ratios):.2f}.")
    if min(ratios) < 1 or max(ratios) > 2 or min(rooms) < 1:
        sys.exit("A prediction is out of bounds.")


if __name__ == "__main__":
    main()
