"""Reruns the experiments of both papers, and writes their tables and plots."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from experiments import integration, methods, mixing, reverberation, sources, times
from experiments.report import Report
from experiments.rooms import Rooms

ON_ROOMS = {
    "rooms": reverberation.measure,
    "mer": mixing.compare_estimators,
    "convergence": mixing.show_convergence,
    "sampler": mixing.vary_sampler,
    "sdr": sources.compare_estimators,
    "angle": sources.vary_angle,
    "times": times.compare_times,
    "simulated": methods.on_simulated_rooms,
}
NAMES = [*ON_ROOMS, "integration", "sisec"]


def main() -> None:
    parser = ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument("speech", type=Path, help="dry speech, in files named READER-*.flac")
    parser.add_argument("--corpus", type=Path, help="the folder that holds scenes/sisec/")
    parser.add_argument("--out", type=Path, default=Path("build/papers"))
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="default: all")
    parser.add_argument(
        "--seeds",
        nargs="+",
        type=int,
        default=range(4),
        help="two or more. Each chooses talkers and their angles; default: 0 1 2 3",
    )
    arguments = parser.parse_args()
    if len(arguments.seeds) < 2:
        parser.error("a standard error takes two seeds or more")
    if not arguments.speech.is_dir():
        parser.error(f"{arguments.speech} is not a folder")
    if arguments.corpus and not (arguments.corpus / "scenes/sisec").is_dir():
        parser.error(f"{arguments.corpus} holds no scenes/sisec/")

    rooms = Rooms(arguments.speech, arguments.seeds)
    experiments = {name: partial(run, rooms) for name, run in ON_ROOMS.items()}
    experiments["integration"] = partial(integration.compare_integrals)
    if arguments.corpus:
        experiments["sisec"] = partial(methods.on_sisec, arguments.corpus)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        if name in experiments:
            experiments[name](Report(arguments.out))
        else:
            print(f"Left out {name}: no corpus was named.")


if __name__ == "__main__":
    main()
