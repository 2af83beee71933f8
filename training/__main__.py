"""Train the refiner on a folder of dry 16 kHz speech, one FLAC file a reader, and export it.

The same command takes up an interrupted run where it stopped.
"""

import argparse
import time
from pathlib import Path

from training.processes import makers
from unmingle.base.cpus import usable_cpus

_FIRST_EXAMPLES = 300
"""Training starts with so many, and takes in the others over the first two thirds of its steps."""
HELD_OUT_EVERY = 10
"""One reader in so many is never trained on."""


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/training"))
    parser.add_argument("--name", default="refiner", help="of this run, within the work folder")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--examples", type=int, default=560, help="they take 6 MB each")
    parser.add_argument("--held-out", type=int, default=24, help="examples to judge by")
    parser.add_argument("--batch", type=int, default=3, help="sources in a batch")
    parser.add_argument("--minutes", type=float, default=90, help="stop this run after so long")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=usable_cpus(), help="that make examples")
    parser.add_argument(
        "--without", nargs="*", default=[], choices=["short_pass", "complex_gains", "context"]
    )
    parser.add_argument("--out", type=Path, help="for the weights; default: in the package")
    return parser.parse_args()


def main() -> None:
    # The processes that make examples import this file, and have no use for PyTorch.
    import torch

    from training.export import export
    from training.learner import Learner
    from training.passes import Design
    from training.pool import Pool, series

    given, started = arguments(), time.monotonic()
    readers = sorted(given.speech.glob("*.flac"))
    unseen = readers[::HELD_OUT_EVERY]
    seen = [reader for reader in readers if reader not in unseen]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    design = Design(**dict.fromkeys(given.without, False))
    learner = Learner(design, given.seed, device, given.work / f"{given.name}.pt")

    with makers(given.processes) as executor:
        folder = given.work / f"seed-{given.seed}"
        held_out = Pool(
            series(executor, folder / "unseen", [given.seed, 0], given.held_out, unseen), device
        )
        pool = Pool(
            series(executor, folder / "seen", [given.seed, 1], given.examples, seen), device
        )
        held_out.fill(given.held_out)
        while learner.step < given.steps and time.monotonic() - started < 60 * given.minutes:
            pool.fill(_FIRST_EXAMPLES + round(1.5 * given.examples * learner.step / given.steps))
            learner.learn(pool, given.batch, given.steps)
            if learner.step % 400 == 0 or learner.step == given.steps:
                print(f"{time.monotonic() - started:.0f} s:", learner.report(held_out), flush=True)
                learner.save()
    learner.save()
    if learner.step == given.steps and not given.without:
        export(learner.passes, given.out)


if __name__ == "__main__":
    main()
