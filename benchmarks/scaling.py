"""Where the default method's time goes, and how time and memory grow with the recording.

The scenes are made up, so this needs no corpus. Each size runs once in every round, so that
all meet the same load.
"""

import argparse
import os
import tracemalloc
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import median

import numpy as np

import unmingle
from benchmarks import contest
from simulation.arrays import RATE
from simulation.hybrid import hybrid_responses
from simulation.layout import Ranges, draw_layout
from simulation.scene import images_of
from simulation.sources import bursts
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.registry import resolve
from unmingle.separation.talkers.finding import find_talkers


@dataclass(frozen=True)
class Case:
    seconds: int = 10
    microphones: int = 2
    sources: int = 3
    threads: int = 2


USUAL = Case()
SIZES = {
    "seconds": (2, 10, 40, 160),
    "microphones": (2, 3, 4, 8, 32),
    "sources": (2, 3, 5, 8),
    "threads": (1, 2),
}

Timings = dict[str, float]


@cache
def mixture(case: Case) -> Samples:
    """Bursts of noise, before microphones that span 30 cm, with an RT60 of 250 ms."""
    rng = np.random.default_rng(0)
    layout = draw_layout(
        rng,
        Ranges(least_angle=15),
        channels=case.microphones,
        sources=case.sources,
        aperture=0.3,
        rt60=0.25,
    )
    responses = hybrid_responses(rng, layout)
    heard = images_of(bursts(rng, case.sources, case.seconds * RATE), responses).sum(axis=0)
    return (heard / np.abs(heard).max()).astype(np.float32)


def timings(case: Case) -> Timings:
    os.environ["UNMINGLE_THREADS"] = str(case.threads)
    return unmingle.separate(mixture(case), RATE, case.sources).metrics.timings


def peak_mib(case: Case) -> float:
    """The most held in arrays at once, if each block of images is let go as the service does."""
    os.environ["UNMINGLE_THREADS"] = str(case.threads)
    recording = ArrayRecording(mixture(case), RATE)
    options = resolve(Options(sources=case.sources), case.microphones)
    tracemalloc.start()
    audio = Normalised.measure(recording)
    deque(engine.fit(audio, options, find_talkers(audio, options)).blocks(), maxlen=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def measure(cases: Sequence[Case], rounds: int) -> dict[Case, Timings]:
    """Each stage's median seconds, once the kernels are loaded."""
    for microphones in {case.microphones for case in cases}:
        timings(Case(seconds=1, microphones=microphones))
    runs = [{case: timings(case) for case in cases} for _ in range(rounds)]
    return {
        case: {stage: median(run[case][stage] for run in runs) for stage in runs[0][case]}
        for case in cases
    }


def stage_rows(times: Timings) -> Iterator[list[str]]:
    for stage, seconds in times.items():
        yield [stage, f"{seconds:.3f}", f"{seconds / times['total']:.0%}"]


def growth_rows(name: str, times: dict[Case, Timings]) -> Iterator[list[str]]:
    for size in SIZES[name]:
        case = replace(USUAL, **{name: size})
        seconds = times[case]["total"]
        yield [
            str(size),
            f"{seconds:.3f}",
            f"{seconds / times[USUAL]['total']:.2f}",
            f"{case.seconds / seconds:.1f}",
            f"{peak_mib(case):.0f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="timed calls each; default: 3")
    rounds = parser.parse_args().rounds
    cases = [replace(USUAL, **{name: size}) for name, sizes in SIZES.items() for size in sizes]
    times = measure(list(dict.fromkeys(cases)), rounds)

    usual = ", ".join(f"{size} {name}" for name, size in vars(USUAL).items())
    print(f"Medians of {rounds}. The usual case is {usual}, at {RATE} Hz.\n")
    contest.print_table("Time a stage", ["Stage", "Seconds", "Share"], stage_rows(times[USUAL]))
    columns = ["Time, s", "Over the usual case", "Times as fast as real time", "Peak memory, MiB"]
    for name in SIZES:
        contest.print_table(f"By {name}", [name.title(), *columns], growth_rows(name, times))


if __name__ == "__main__":
    main()
