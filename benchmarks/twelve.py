"""An hour of twelve people around a ring of six microphones, through the command line.

One of them speaks once. `--against` names the `unmingle` command of another version, which is asked
for three sources and timed in the same run. It needs 22 GB of disk.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import contest, long
from benchmarks.conversations import LEVEL, Noisy, meeting
from benchmarks.processes import UNMINGLE, usage
from simulation.arrays import RATE

TALKERS, MICROPHONES = 12, 6


def rows(talk: Noisy, against: Path | None) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "meeting.wav"), Path(folder, "out")
        long.write(talk, path)
        seconds, mib = usage(UNMINGLE, "separate", path, "--out", out)
        count = json.loads((out / "metrics.json").read_bytes())["count"]
        yield ["Tracks, and the confidence", "{sources}, {confidence:.2f}".format(**count)]
        yield ["Time", f"{seconds:.0f} s"]
        yield ["Peak memory", f"{mib:.0f} MiB"]
        minutes = long.errors_by_minute(talk, out)
        if count["sources"] >= TALKERS:
            order = long.best_permutation(sum(minutes))
            sdrs = long.sdrs(sum(minutes), order)
            yield ["Mean SDR, and that of the one turn", f"{sdrs.mean():.1f} and {sdrs[0]:.1f} dB"]
            spoken = LEVEL**2 * RATE * MICROPHONES  # A second of speech.
            swaps = sum(
                np.count_nonzero((each[:, 1:].argmin(axis=1) != order) & (each[:, 0] > spoken))
                for each in minutes
            )
            yield ["Talkers' minutes that another track fits better", str(swaps)]
        if against:
            other, _ = usage(against, "separate", path, "--sources", 3, "--out", Path(folder, "3"))
            yield ["Time over that of the other version", f"{seconds / other:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--against", type=Path)
    given = parser.parse_args()
    talk = meeting(given.corpus, 60 * given.minutes, TALKERS, MICROPHONES)
    contest.print_table("Twelve people", ["Measure", "Figure"], rows(talk, given.against))


if __name__ == "__main__":
    main()
