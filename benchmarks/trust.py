"""How near `estimated_sdr` comes to the true SDR, and whether the warnings come when they should.

Each scene is separated with its true count, and with one too few. `MEETINGS` are folders of scenes
as `benchmarks.meetings` takes them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

import unmingle
from benchmarks import contest, long
from benchmarks.corpus import Scene, load_scene

RANGE_DB = (0, 25)
POOR_DB, GOOD_DB = 3, 8
"""A run should be warned of if a talker is under the first, and not if all are over the second."""
WARNINGS = {"weak_separation", "more_sources"}


@dataclass(frozen=True)
class Trial:
    suite: str
    too_few: bool
    true: NDArray[np.float64]
    estimated: NDArray[np.float64]
    warned: bool


def trials(scene: Scene) -> Iterator[Trial]:
    for count in (scene.sources, scene.sources - 1):
        result = unmingle.separate(scene.mixture, scene.rate, count)
        errors = long.errors(scene.images, result.images)
        sdrs = 10 * np.log10(errors[:, :1] / errors[:, 1:]).T
        true = sdrs[linear_sum_assignment(sdrs, maximize=True)]
        estimated = np.array([each.estimated_sdr for each in result.metrics.sources])
        warned = any(each.code in WARNINGS for each in result.metrics.warnings)
        yield Trial(scene.suite, count < scene.sources, true, estimated, warned)


def row(label: str, trials: Sequence[Trial]) -> list[str]:
    errors = [each.estimated.clip(*RANGE_DB) - each.true.clip(*RANGE_DB) for each in trials]
    poor = [each.warned for each in trials if each.too_few or each.true.min() < POOR_DB]
    good = [each.warned for each in trials if not each.too_few and each.true.min() > GOOD_DB]
    tracks = np.concatenate(errors)
    figures = f"{np.abs(tracks).mean():.2f}", f"{tracks.mean():+.2f}"
    return [label, str(len(tracks)), *figures, *(f"{sum(x)} of {len(x)}" for x in (poor, good))]


def main() -> None:
    parser = contest.scene_parser(__doc__)
    parser.add_argument("meetings", type=Path, nargs="*", metavar="MEETINGS")
    given = parser.parse_args()
    meetings = (path.parent for top in given.meetings for path in sorted(top.glob("*/truth.rttm")))
    found = [
        trial
        for scenes in (contest.chosen_scenes(given), map(load_scene, meetings))
        for scene in scenes
        for trial in trials(scene)
    ]
    groups = {each.suite: [x for x in found if x.suite == each.suite] for each in found}
    groups["The true count"] = [each for each in found if not each.too_few]
    groups["One too few"] = [each for each in found if each.too_few]
    contest.print_table(
        f"The estimated SDR, with both clipped to {RANGE_DB[0]} to {RANGE_DB[1]} dB",
        ["Runs", "Tracks", "Mean error", "Bias", "Poor runs warned of", "Good runs warned of"],
        (row(label, group) for label, group in (groups | {"**All**": found}).items()),
    )


if __name__ == "__main__":
    main()
