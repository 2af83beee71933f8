"""How often `talkers.finding` counts rightly: in held-out conversations, or in folders of scenes.

    python -m benchmarks.talkers held-out SPEECH NOISE
    python -m benchmarks.talkers scenes FOLDER...

The first takes the folders that `training.talkers` was given, and uses the files and seeds that it
left out. In the second, any folder under FOLDER with mixture.flac and source_N.flac is a scene.
Each is also asked for its true number of talkers, and for one and two more.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.contest import print_table
from simulation.arrays import RATE
from training.conversations import HELD_OUT_SEED, Material, draw_talk, is_crowded
from training.processes import makers
from unmingle.base.cpus import usable_cpus
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import Options
from unmingle.separation.talkers.finding import find_talkers

SURE = 0.8


class Outcome(NamedTuple):
    kind: str
    name: str
    talkers: int
    counted: int
    confidence: float
    present: list[int]
    """How many tracks are filled if the true number is asked for, or one more, or two."""


def counted(mixture: Samples, rate: int, asked: Sequence[int] = ()) -> tuple[int, float, list[int]]:
    audio = Normalised.measure(ArrayRecording(mixture, rate))
    count = find_talkers(audio, Options()).count
    assert count
    present = [find_talkers(audio, Options(sources=each)).present for each in asked]
    return count.sources, count.confidence, present


def of_seed(material: Material, minutes: int, seed: int) -> Outcome:
    talk = draw_talk(seed, material, minutes=minutes)
    talkers = len(talk.images)
    kind = "All at once" if is_crowded(seed) else f"Turns, {'over' if talkers > 8 else 'up to'} 8"
    return Outcome(kind, talk.name, talkers, *counted(talk.mixture, RATE))


def of_scene(mixture: Path) -> Outcome:
    scene = mixture.parent
    talkers = len(list(scene.glob("source_*.flac")))
    count = counted(*soundfile.read(mixture, dtype="float32"), range(talkers, talkers + 3))
    return Outcome(scene.parent.name, scene.name, talkers, *count)


def rows(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    for kind in sorted({each.kind for each in outcomes}):
        alike = [each for each in outcomes if each.kind == kind]
        right = np.array([each.counted == each.talkers for each in alike])
        confidences = np.array([each.confidence for each in alike])
        sure = confidences >= SURE
        yield [
            kind,
            f"{right.sum()} of {len(alike)}",
            f"{confidences.mean():.2f}",
            f"{right[sure].sum()} of {sure.sum()}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    held_out = commands.add_parser("held-out")
    held_out.add_argument("speech", type=Path)
    held_out.add_argument("noise", type=Path)
    held_out.add_argument("--talks", type=int, default=150)
    held_out.add_argument("--minutes", type=int, default=0, help="of each; default: about one")
    commands.add_parser("scenes").add_argument("folders", type=Path, nargs="+")
    given = parser.parse_args()
    with makers(usable_cpus()) as executor:
        if given.command == "scenes":
            mixtures = (path for each in given.folders for path in each.rglob("mixture.flac"))
            outcomes = list(executor.map(of_scene, sorted(mixtures)))
        else:
            material = Material.of(given.speech, given.noise, held_out=True)
            seeds = range(HELD_OUT_SEED, HELD_OUT_SEED + given.talks)
            outcomes = list(executor.map(partial(of_seed, material, given.minutes), seeds))
    wrong = (each for each in outcomes if each.counted != each.talkers)
    print_table(
        "Miscounted",
        ["Scene", "Talkers", "Counted", "Confidence"],
        ([name, str(true), str(count), f"{sure:.2f}"] for _, name, true, count, sure, _ in wrong),
    )
    header = ["Kind", "Right", "Mean confidence", f"Right, at a confidence of {SURE} or more"]
    print_table("Counting", header, rows(outcomes))
    if given.command == "scenes":
        signs = np.sign([np.array(each.present) - each.talkers for each in outcomes]).T
        print_table(
            "Tracks that are filled",
            ["Asked for", "As many as talkers", "More", "Fewer"],
            (
                [f"True + {extra}", *(str(np.sum(each == sign)) for sign in (0, 1, -1))]
                for extra, each in enumerate(signs)
            ),
        )


if __name__ == "__main__":
    main()
