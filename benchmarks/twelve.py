"""An hour of twelve people around a ring of six microphones, through the command line.

One of them speaks once. `--against` names the `unmingle` command of another version, which is asked
for three sources and timed in the same run. It needs 22 GB of disk.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import signal

from benchmarks import contest, long
from simulation.arrays import RATE
from simulation.conversation import Conversation, Turn
from simulation.hybrid import hybrid_responses
from simulation.room import Layout, Room
from simulation.sources import read_dry
from simulation.turns import Manners, take_turns
from unmingle.base.recording import Samples

TALKERS, MICROPHONES = 12, 6
_FEW = 4
_SNR_DB = 25
_LEVEL = 0.03


@dataclass(frozen=True)
class Noisy(Conversation):
    """Its images are without the microphones' hiss."""

    def read(self, start: int, stop: int) -> Samples:
        hiss = np.random.default_rng(start).standard_normal((stop - start, self.channels), "f4")
        return super().read(start, stop) + _LEVEL * 10 ** (_SNR_DB / -20) * hiss


def meeting(
    readers: Sequence[Path], seconds: int, talkers: int = TALKERS, microphones: int = MICROPHONES
) -> Noisy:
    """Of more than a few talkers, the first speaks once."""

    def ring(count: int, radius: float, height: float) -> np.ndarray:
        angles = 2 * np.pi * (np.arange(count) + 0.1) / count
        return [3.4, 2.9, height] + radius * np.c_[np.cos(angles), np.sin(angles), 0 * angles]

    rng, room = np.random.default_rng(0), Room.with_rt60(np.array([7, 6, 2.8]), 0.4)
    layout = Layout(room, ring(microphones, 0.045, 0.8), ring(talkers, 1.7, 1.2))
    responses = hybrid_responses(rng, layout).astype(np.float32)
    responses *= _LEVEL / np.linalg.norm(responses, axis=1).mean(axis=1)[:, None, None]
    voices, shares = [read_dry(each) for each in readers[:talkers]], rng.uniform(1, 4, talkers)
    phrases = list(take_turns(rng, voices, range(talkers), shares, Manners(), seconds * RATE))
    rare = [each for each in phrases if each.talker == 0]
    once = next((each for each in rare[len(rare) // 2 :] if len(each.speech) > 3 * RATE), None)
    turns = [
        Turn(p.talker, p.start, signal.fftconvolve(p.speech[:, None], responses[p.talker], axes=0))
        for p in phrases
        if p.talker or p is once or talkers <= _FEW
    ]
    return Noisy(turns, talkers, RATE, microphones, seconds * RATE)


def timed(*command: object) -> tuple[float, bytes]:
    started = time.perf_counter()
    printed = subprocess.run([*map(str, command)], check=True, capture_output=True).stdout
    return time.perf_counter() - started, printed


def rows(talk: Noisy, against: Path | None) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "meeting.wav"), Path(folder, "out")
        long.write(talk, path)
        seconds, printed = timed(
            sys.executable, "-c", long.MEASURED, "separate", path, "--out", out
        )
        count = json.loads((out / "metrics.json").read_bytes())["count"]
        yield ["Tracks, and the confidence", "{sources}, {confidence:.2f}".format(**count)]
        yield ["Time", f"{seconds:.0f} s"]
        yield ["Peak memory", f"{int(printed.split()[-1]) / 1024:.0f} MiB"]
        minutes = long.errors_by_minute(talk, out)
        if count["sources"] >= TALKERS:
            order = long.best_permutation(sum(minutes))
            sdrs = long.sdrs(sum(minutes), order)
            yield ["Mean SDR, and that of the one turn", f"{sdrs.mean():.1f} and {sdrs[0]:.1f} dB"]
            spoken = _LEVEL**2 * RATE * MICROPHONES  # A second of speech.
            swaps = sum(
                np.count_nonzero((each[:, 1:].argmin(axis=1) != order) & (each[:, 0] > spoken))
                for each in minutes
            )
            yield ["Talkers' minutes that another track fits better", str(swaps)]
        if against:
            other, _ = timed(against, "separate", path, "--sources", 3, "--out", Path(folder, "3"))
            yield ["Time over that of the other version", f"{seconds / other:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--against", type=Path)
    given = parser.parse_args()
    readers = sorted(given.corpus.glob("training/*.flac"))[::5]  # Those that are held out.
    talk = meeting(readers, 60 * given.minutes)
    contest.print_table("Twelve people", ["Measure", "Figure"], rows(talk, given.against))


if __name__ == "__main__":
    main()
