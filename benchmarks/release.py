"""The `unmingle` command against that of another version, as whole processes that take turns.

Both are told the number of talkers. An hour needs 10 GB of disk.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import contest, long
from benchmarks.conversations import FULL_RATE, full_band_conversation, meeting
from benchmarks.corpus import load_scenes
from benchmarks.processes import UNMINGLE, Usage, usage
from simulation.conversation import Conversation
from unmingle.base.recording import ArrayRecording

_CLIP_ROUNDS = 5


def talks(corpus: Path) -> Mapping[str, Callable[[], Conversation]]:
    stereo = partial(meeting, corpus, talkers=3, microphones=2, rate=FULL_RATE, radius=0.1)
    array = partial(meeting, corpus, talkers=5, microphones=8, rate=FULL_RATE)
    return {
        **{f"Stereo meeting, {n} minutes": partial(stereo, 60 * n) for n in (6, 15, 60)},
        "Stereo, half in overlap, 15 minutes": partial(full_band_conversation, corpus, 900),
        "8 channels, 90 s": partial(array, 90),
        "8 channels, 15 minutes": partial(array, 900),
    }


def separating(command: Path, path: Path, sources: int, cold: bool = False) -> Usage:
    with TemporaryDirectory() as folder:
        arguments = "separate", path, "--sources", sources, "--out", Path(folder, "out")
        return usage(command, *arguments, environment={"NUMBA_CACHE_DIR": folder} if cold else {})


def compared(other: Path, run: Callable[[Path], Usage], rounds: int = 1) -> list[str]:
    turns = [(run(UNMINGLE), run(other)) for _ in range(rounds)]
    ours, theirs = (median(each.seconds for each in own) for own in zip(*turns, strict=True))
    return [f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}", f"{turns[0][0].mib:.0f}"]


def rows(corpus: Path, other: Path, match: str) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        path, scene = Path(folder, "talk.wav"), load_scenes(corpus, ["sisec"])[0]
        for talk in (meeting(corpus, 20, talkers=3, microphones=n) for n in (2, 8)):
            long.write(talk, path)
            compared(other, partial(separating, path=path, sources=3))  # Compiles the kernels.
        long.write(ArrayRecording(scene.mixture, scene.rate), path)
        clip = partial(separating, path=path, sources=scene.sources)
        yield ["A `sisec` clip", *compared(other, clip, _CLIP_ROUNDS)]
        yield ["The same with an empty cache", *compared(other, partial(clip, cold=True))]
        for name, make in talks(corpus).items():
            if match in name:
                long.write(talk := make(), path)
                yield [name, *compared(other, partial(separating, path=path, sources=talk.talkers))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("against", type=Path, help="the other version's `unmingle` command")
    parser.add_argument("--match", default="", help="only conversations with this in their name")
    given = parser.parse_args()
    header = ["Recording", "Seconds", "The other's", "Times as fast", "Peak MiB"]
    found = rows(given.corpus, given.against, given.match)
    contest.print_table("Against another version", header, found)


if __name__ == "__main__":
    main()
