"""Whether people keep their tracks when they move: `python -m benchmarks.changes SPEECH NOISE`.

It takes the folders that `training.talkers` was given, and uses the files and seeds that it left
out. Speech is on its own person's track in the 32 ms frames where, of all talkers' tracks, that one
has most of the true image. Tracks are matched to people once for the whole conversation.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

import unmingle
from benchmarks.contest import print_table
from simulation.arrays import RATE, Signals
from simulation.changes import KINDS, MOVES, Kind
from simulation.turns import FRAME
from training.conversations import HELD_OUT_SEED, Material, draw_talk
from training.processes import makers
from unmingle.base.cpus import usable_cpus

_FRAME = 512
_KEPT = 0.9


class Outcome(NamedTuple):
    kind: str
    own: int
    spoken: int
    """Both are in frames."""
    counted: bool
    warned: bool


def outcome(material: Material, method: str, equalised: bool, seed: int, kind: Kind) -> Outcome:
    talk = draw_talk(seed, material, kind)
    talk = talk.equalised() if equalised else talk
    result = unmingle.separate(talk.mixture, RATE, method=method)
    holders = np.einsum("nts,kts->ntk", _frames(talk.images), _frames(result.images)).argmax(axis=2)
    active = talk.active[:, (np.arange(holders.shape[1]) * _FRAME + _FRAME // 2) // FRAME]
    pairs = zip(holders, active, strict=True)
    held = np.array([np.bincount(each[on], minlength=len(result.images)) for each, on in pairs])
    own = held[linear_sum_assignment(held, maximize=True)].sum()
    warned = any(each.code == "uncertain_talkers" for each in result.metrics.warnings)
    return Outcome(kind, own, active.sum(), len(result.images) == len(talk.images), warned)


def _frames(images: Signals) -> Signals:
    whole = images[:, : images.shape[1] // _FRAME * _FRAME]
    return whole.reshape(len(images), -1, _FRAME * images.shape[2])


def rows(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    for kind in [*dict.fromkeys(each.kind for each in outcomes), "**All**"]:
        alike = [each[1:] for each in outcomes if kind in (each.kind, "**All**")]
        own, spoken, counted, warned = np.array(alike).T
        poor = own < _KEPT * spoken
        yield [
            kind,
            f"{own.sum() / spoken.sum():.1%}",
            f"{counted.sum()} of {len(alike)}",
            *(f"{warned[each].sum()} of {each.sum()}" for each in (poor, ~poor)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--talks", type=int, default=100)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=MOVES)
    parser.add_argument("--method", default="best")
    parser.add_argument("--equalised", action="store_true", help="give all voices one spectrum")
    given = parser.parse_args()
    material = Material.of(given.speech, given.noise, held_out=True)
    run = partial(outcome, material, given.method, given.equalised)
    with makers(usable_cpus()) as executor:
        seeds = range(HELD_OUT_SEED, HELD_OUT_SEED + given.talks)
        outcomes = list(executor.map(run, seeds, cycle(given.kinds)))
    header = ["Change", "Speech on its own track", "Counted rightly"]
    header += [f"Warned, of those under {_KEPT:.0%}", "Warned, of the others"]
    print_table("Changes", header, rows(outcomes))


if __name__ == "__main__":
    main()
