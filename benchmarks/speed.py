"""Each contender's time from samples to images, side by side, after one warm-up call."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from benchmarks import contest
from benchmarks.corpus import Scene
from benchmarks.peers import Separator


def measure(scene: Scene, contenders: Mapping[str, Separator], rounds: int) -> dict[str, float]:
    """Median seconds. The contenders take turns, so that they meet the same load."""
    for separate in contenders.values():
        separate(scene)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, separate in contenders.items():
            times[name].append(contest.timed(separate, scene)[1])
    return {name: median(seconds) for name, seconds in times.items()}


def rows(
    scenes: Sequence[Scene], contenders: Mapping[str, Separator], peers: Sequence[str], rounds: int
) -> Iterator[list[str]]:
    for scene in scenes:
        times = measure(scene, contenders, rounds)
        for name, seconds in times.items():
            rivals = [len(scene.mixture) / scene.rate, *(times[peer] for peer in peers)]
            ratios = (f"{rival / seconds:.1f}" for rival in rivals)
            yield [scene.name, name, f"{seconds:.3f}", *ratios]


def main() -> None:
    parser = contest.scene_parser(__doc__, suites=["sisec"])
    contest.add_contenders(parser)
    parser.add_argument("--rounds", type=int, default=3, help="timed calls each; default: 3")
    arguments = parser.parse_args()
    scenes, contenders = contest.chosen_scenes(arguments), contest.chosen_contenders(arguments)
    rivals = ["real time", *arguments.peers]
    contest.print_table(
        f"Speed, on all cores, median of {arguments.rounds}",
        ["Scene", "Method", "Seconds", *(f"Times as fast as {rival}" for rival in rivals)],
        rows(scenes, contenders, arguments.peers, arguments.rounds),
    )


if __name__ == "__main__":
    main()
