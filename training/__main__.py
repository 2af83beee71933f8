"""Train the refiner, and then the assessor on what the product makes with it.

The same command takes up an interrupted run where it stopped. Without that run's --work folder,
--start takes it up from the passes that it wrote.

SPEECH has one dry 16 kHz FLAC file a reader, and NOISE has mono 16 kHz WAV files of 10 s or more.
One in five of each is held out.
"""

import argparse
import time
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from pathlib import Path

from training.assessor.examples import stored_examples
from training.conversations import Material
from training.processes import makers
from training.refiner.pool import Pool
from training.speech import packed
from training.talkers.utterances import speakers_of
from unmingle.diagnostics.assessor import assessor
from unmingle.separation.methods.refiner.manifest import FOLDER, Manifest

_STEPS_A_SCENE, _MOST_SCENES = 4, 1000
"""A new scene comes in so often, and only the latest are kept. They take 17 MB each."""
_SAVED_EVERY, _REPORTED_EVERY = 50, 1000
_HELD_OUT_ONE_IN = 7


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--voices", type=Path, help="more speech to screen: one folder a speaker")
    parser.add_argument("--steps", type=int, default=18_000, help="0 keeps the refiner")
    parser.add_argument("--batch", type=int, default=4, help="cuts in a step, each on one thread")
    parser.add_argument("--scenes", type=int, default=200, help="to start with")
    parser.add_argument("--held-out", type=int, default=40, help="scenes to report on")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="pause the refiner")
    parser.add_argument("--assessed", type=int, default=3000, help="scenes for the assessor")
    parser.add_argument("--epochs", type=int, default=20, help="of the assessor")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, default=Path("build/training"))
    parser.add_argument("--processes", type=int, default=1, help="that make scenes")
    parser.add_argument("--start", type=Path, help="a folder of passes to train further")
    parser.add_argument("--out", type=Path, help="for a trial's weights; default: the package")
    return parser.parse_args()


def materials(given: argparse.Namespace) -> tuple[Material, Material]:
    """That to train on, and that held out. The readers count twice, as they are the cleanest."""
    seen, unseen = (Material.of(given.speech, given.noise, held_out=each) for each in (False, True))
    more = packed(speakers_of([], given.voices, unseen.readers), given.work / "readings")
    return Material([*seen.readers, *seen.readers, *more], seen.noises), unseen


def train_refiner(given: argparse.Namespace, executor: Executor) -> bool:
    """Returns whether it has had all of its steps."""
    # The processes that make scenes import this file, and have no use for PyTorch.
    import torch

    from training.refiner.export import export, exported
    from training.refiner.learner import Learner
    from training.refiner.passes import Passes

    torch.set_num_threads(1)
    torch.manual_seed(given.seed)
    (seen, unseen), started = materials(given), time.monotonic()
    passes = exported(given.start) if given.start else Passes(Manifest())
    learner = Learner(passes, given.seed, given.work / "refiner.pt")
    held_out = Pool(executor, given.work / "unseen", [given.seed, 0], unseen)
    pool = Pool(executor, given.work / "seen", [given.seed, 1], seen)

    def examples() -> list[Path]:
        first, latest = (step // _STEPS_A_SCENE for step in (learner.first_step, learner.step))
        stop = latest + given.scenes
        return pool.paths(range(max(stop - _MOST_SCENES, first), stop))

    while learner.step < given.steps and time.monotonic() - started < 60 * given.minutes:
        learner.learn(examples(), given.batch, learner.step / given.steps)
        if learner.step % _SAVED_EVERY == 0:
            learner.save()
        if learner.step % _REPORTED_EVERY == 0 or learner.step == given.steps:
            print(learner.report(held_out.paths(range(given.held_out))), flush=True)
    learner.save()
    export(learner.averaged, learner.step, examples()[-24:], given.out or FOLDER)
    return learner.step == given.steps


def train_assessor(given: argparse.Namespace, executor: Executor) -> None:
    """Examples are kept by the refiner's version. Delete them after a change to a method."""
    import torch

    from training.assessor.learning import learn

    torch.manual_seed(given.seed)
    (folder := given.work / "assessor" / Manifest.read().version).mkdir(parents=True, exist_ok=True)
    material = Material.of(given.speech, given.noise, held_out=False)
    stored = partial(stored_examples, folder, material, given.seed)
    scenes = list(executor.map(stored, range(given.assessed)))
    unseen = [*chain(*scenes[::_HELD_OUT_ONE_IN])]
    del scenes[::_HELD_OUT_ONE_IN]
    print(learn([*chain(*scenes)], unseen, given.epochs, given.out or assessor.FOLDER))


def main() -> None:
    given = arguments()
    with makers(given.processes) as executor:
        if not given.steps or train_refiner(given, executor):
            train_assessor(given, executor)


if __name__ == "__main__":
    main()
