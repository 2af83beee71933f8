"""BSS Eval scores for each scene and suite, beside the peers and the 2011 paper."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from benchmarks import contest
from benchmarks.corpus import Scene
from benchmarks.peers import YARDSTICKS, Separator

MEASURES = ("SDR", "ISR", "SIR", "SAR")

PUBLISHED = {
    "2011 paper, MAP": {
        "dev1_female3_liverec_130ms_1m": (2.17, 6.62, 4.49, 5.69),
        "dev1_female3_liverec_250ms_1m": (2.71, 7.72, 5.49, 6.42),
        "dev1_male3_liverec_130ms_1m": (2.11, 7.09, 3.97, 5.57),
        "dev1_male3_liverec_250ms_1m": (2.22, 6.97, 4.56, 4.45),
    },
    "2011 paper, proposed": {
        "dev1_female3_liverec_130ms_1m": (7.57, 12.86, 12.30, 10.25),
        "dev1_female3_liverec_250ms_1m": (4.25, 9.26, 7.10, 7.79),
        "dev1_male3_liverec_130ms_1m": (5.40, 10.29, 9.33, 8.08),
        "dev1_male3_liverec_250ms_1m": (4.47, 9.25, 7.72, 6.94),
    },
}
"""Quoted from Table 3 of Cho, Choi and Yoo (2011): the four of its columns that the corpus has."""


def measure(scene: Scene, contenders: Mapping[str, Separator]) -> dict[str, Sequence[float]]:
    """Each contender's measures, averaged over the sources."""
    results: dict[str, Sequence[float]] = {
        name: figures[scene.name] for name, figures in PUBLISHED.items() if scene.name in figures
    }
    for name, separate in contenders.items():
        scores = scene.score(separate(scene))
        results[name] = np.mean([scores.sdr, scores.isr, scores.sir, scores.sar], axis=1).tolist()
    return results


def rows(scenes: Sequence[Scene], contenders: Mapping[str, Separator]) -> Iterator[list[str]]:
    """One row a scene and contender, and then each contender's mean."""
    history = defaultdict(list)
    for scene in scenes:
        for name, figures in measure(scene, contenders).items():
            history[name].append(figures)
            yield [scene.name, name, *(f"{figure:.2f}" for figure in figures)]
    for name, results in history.items():
        means = np.mean(results, axis=0)
        yield [f"**Mean of {len(results)}**", name, *(f"**{mean:.2f}**" for mean in means)]


def main() -> None:
    parser = contest.scene_parser(__doc__)
    contest.add_contenders(parser)
    arguments = parser.parse_args()
    contenders = {**YARDSTICKS, **contest.chosen_contenders(arguments)}
    for suite, scenes in groupby(contest.chosen_scenes(arguments), lambda scene: scene.suite):
        contest.print_table(
            f"Quality on {suite}, in dB",
            ["Scene", "Method", *MEASURES],
            rows(list(scenes), contenders),
        )


if __name__ == "__main__":
    main()
