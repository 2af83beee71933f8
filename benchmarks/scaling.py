"""Where the default method's time goes, and how time and memory grow with the recording.

The scenes are made up, so this needs no corpus. Each size takes its turn in every round, so that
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
from scipy import signal

import unmingle
from benchmarks import contest
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.registry import resolve

RATE = 16_000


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
    """Bursts of noise as long as syllables, each source from its own place in an echoing room."""
    rng = np.random.default_rng(0)
    heard = np.zeros((case.seconds * RATE, case.microphones), np.float32)
    for lag in np.linspace(-15, 15, case.sources):
        loudness = np.exp(2.5 * np.minimum(rng.normal(size=5 * case.seconds), 0.7))
        dry = rng.normal(size=len(heard)) * np.repeat(loudness, RATE // 5)
        decay = np.geomspace(0.03, 3e-5, RATE // 4)[:, None]
        response = decay * rng.normal(size=(len(decay), case.microphones))
        arrivals = 16 + np.linspace(0, lag, case.microphones).round().astype(int)
        response[arrivals, range(case.microphones)] += 1
        heard += signal.oaconvolve(dry[:, None], response, axes=0)[: len(heard)]
    return heard / np.abs(heard).max()


def timings(case: Case) -> Timings:
    os.environ["UNMINGLE_THREADS"] = str(case.threads)
    return unmingle.separate(mixture(case), RATE, case.sources).metrics.timings


def peak_mib(case: Case) -> float:
    """The most held in arrays at once, if each block of images is let go as the service does."""
    os.environ["UNMINGLE_THREADS"] = str(case.threads)
    recording = ArrayRecording(mixture(case), RATE)
    options = resolve(Options(sources=case.sources), case.microphones)
    tracemalloc.start()
    deque(engine.fit(Normalised.measure(recording), options, drop_spares=True).blocks(), maxlen=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def measure(cases: Sequence[Case], rounds: int) -> dict[Case, Timings]:
    """Each stage's median seconds, once the kernels are loaded."""
    for microphones in {case.microphones for case in cases}:
        timings(Case(seconds=1, microphones=microphones))
    turns = [{case: timings(case) for case in cases} for _ in range(rounds)]
    return {
        case: {stage: median(turn[case][stage] for turn in turns) for stage in turns[0][case]}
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
