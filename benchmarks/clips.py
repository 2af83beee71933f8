"""The time for one turn's clip, from a long job and from one of 10 s, on files and on S3.

Both are really separated. Turns of 1 to 4 s are drawn from each, and fetched in alternation.
"""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import unmingle
from benchmarks import contest, long
from benchmarks.conversations import meeting
from tests.acceptance.processes import Installation
from tests.servers import SeaweedFS

_REPEATS = 200


def rows(folder: Path, paths: list[Path]) -> Iterator[list[str]]:
    for storage in ("files", "S3"):
        with ExitStack() as stack:
            urls = {}
            if storage == "S3":
                urls["storage_url"] = stack.enter_context(SeaweedFS()).new_storage()
            home = Path(stack.enter_context(TemporaryDirectory(dir=folder)))
            url = stack.enter_context(Installation(home, **urls)).start("embedded").client.base_url
            client, rng = stack.enter_context(unmingle.Client(str(url))), np.random.default_rng(0)
            jobs = [client.wait(client.submit(each, microphone="nearest")) for each in paths]
            turns = [[t for t in client.turns(job) if 1 < t.end - t.start < 4] for job in jobs]
            times = [
                [contest.timed(client.clip, each[rng.integers(len(each))])[1] for each in turns]
                for _ in range(_REPEATS)
            ]
            short, lasting = map(median, zip(*times, strict=True))
            yield [
                storage,
                f"{1000 * short:.1f}",
                f"{1000 * lasting:.1f}",
                f"{lasting / short:.2f}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("short.wav", "long.wav")]
        for path, seconds in zip(paths, (10, 60 * given.minutes), strict=True):
            long.write(meeting(given.corpus, seconds, talkers=3, microphones=2), path)
        header = ["Storage", "10 s, ms", f"{given.minutes} minutes, ms", "Ratio"]
        contest.print_table("One turn's clip", header, rows(Path(folder), paths))


if __name__ == "__main__":
    main()
