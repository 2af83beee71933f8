"""Mean SDR against time, for our methods and the peers, as a table and a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import contest
from benchmarks.corpus import Scene
from benchmarks.peers import PEERS, Separator

Points = dict[str, tuple[float, float]]
"""Each contender's mean seconds and mean SDR."""


def measure(scenes: Sequence[Scene], contenders: Mapping[str, Separator]) -> Points:
    """Each warms up on two seconds of sound. Then they take turns, scene by scene."""
    first, brief = scenes[0], 2 * scenes[0].rate
    for separate in contenders.values():
        separate(replace(first, mixture=first.mixture[:brief], images=first.images[:, :brief]))
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    for scene in scenes:
        for name, separate in contenders.items():
            images, seconds = contest.timed(separate, scene)
            results[name].append((seconds, scene.score(images).sdr.mean()))
    return {name: tuple(np.mean(each, axis=0)) for name, each in results.items()}


def plot(points: Points, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, (seconds, sdr) in points.items():
        axes.scatter(seconds, sdr, color="grey" if name in PEERS else "tab:blue")
        axes.annotate(name, (seconds, sdr), xytext=(0, 6), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Seconds a scene", ylabel="Mean SDR (dB)")
    axes.margins(0.15)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = contest.scene_parser(__doc__, suites=["sisec"])
    contest.add_contenders(parser)
    parser.add_argument("--plot", type=Path, help="a PNG to write")
    arguments = parser.parse_args()
    points = measure(contest.chosen_scenes(arguments), contest.chosen_contenders(arguments))
    rival = arguments.peers[:1]
    contest.print_table(
        "Quality and time",
        ["Method", "SDR", "Seconds", *(f"Times as fast as {peer}" for peer in rival)],
        (
            [
                name,
                f"{sdr:.2f}",
                f"{seconds:.2f}",
                *(f"{points[p][0] / seconds:.1f}" for p in rival),
            ]
            for name, (seconds, sdr) in points.items()
        ),
    )
    if arguments.plot:
        plot(points, arguments.plot)


if __name__ == "__main__":
    main()
