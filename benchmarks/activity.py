"""How well each source's intervals agree with when its true image sounds."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

import unmingle
from benchmarks import contest
from benchmarks.corpus import Scene
from unmingle.diagnostics.levels import LevelMeter
from unmingle.diagnostics.vad import Vad, usual

TRUE_RANGE_DB = 25.0
"""A true image sounds in the frames that come within this of its usual level."""


def run(scene: Scene) -> NDArray[np.bool_]:
    """(2, frames of all sources): whether each truly sounds, and whether it is said to."""
    result = unmingle.separate(scene.mixture, scene.rate, scene.sources)
    meter = LevelMeter(scene.sources, scene.rate, scene.mixture.shape[1])
    meter.add(scene.images)
    meter.finish()
    rows = []
    for powers, match in zip(
        meter.frame_powers(), scene.score(result.images).estimate, strict=True
    ):
        intervals = [] if match is None else result.metrics.sources[match].intervals
        edges = [time for each in intervals for time in (each.start, each.end)]
        centres = (np.arange(len(powers)) + 0.5) * meter.frame / scene.rate
        truth = Vad().smoothed(powers > usual(powers) * 10 ** (-TRUE_RANGE_DB / 10))
        rows.append([truth, np.searchsorted(edges, centres) % 2 == 1])
    return np.hstack(rows)


def row(suite: str, scenes: list[NDArray[np.bool_]]) -> list[str]:
    truth, found = np.hstack(scenes)
    shares = (truth, truth & ~found, found & ~truth, found != truth)
    return [suite, str(len(scenes)), *(f"{each.mean():.1%}" for each in shares)]


def main() -> None:
    suites = defaultdict(list)
    for scene in contest.chosen_scenes(contest.scene_parser(__doc__).parse_args()):
        suites[scene.suite].append(run(scene))
    contest.print_table(
        "Who spoke when, as shares of all sources' frames",
        ["Suite", "Scenes", "Truly active", "Missed", "False alarms", "Frame error"],
        (row(suite, scenes) for suite, scenes in suites.items()),
    )


if __name__ == "__main__":
    main()
