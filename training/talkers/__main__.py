"""Train the speech detector and the voice embedder, and then the judges, which hear of both.

SPEECH has one dry 16 kHz FLAC file a reader, and NOISE has mono 16 kHz WAV files of 10 s or more.
The judges' examples are kept in the work folder, so an interrupted run goes on from there. Empty
that folder after a change to the other networks or to the evidence.
"""

import argparse
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import chain, count, cycle, filterfalse, islice
from pathlib import Path

import numpy as np

from simulation.changes import KINDS
from training.conversations import HELD_OUT_SEED, Material, is_crowded, share_of
from training.processes import makers
from training.talkers.clips import draw_clip
from training.talkers.examples import (
    Draw,
    Example,
    Labelled,
    from_bins,
    from_solos,
    stored_examples,
)
from training.talkers.utterances import speakers_of, utterances
from unmingle.base.cpus import usable_cpus
from unmingle.separation.talkers import judge, speech, voices

_READER_WEIGHT = 6
"""A reader's file is drawn so many times as often as one of the further voices, which are short."""
_CHANGES = (*KINDS, "move", "swap", "shared")
_LONG_MINUTES = 2, 30


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training.talkers", description=__doc__)
    parser.add_argument("network", choices=list(_MAKERS))
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--voices", type=Path, help="more 16 kHz speech: one folder a speaker")
    parser.add_argument("--clips", type=int, default=5000, help="for the detector")
    parser.add_argument("--utterances", type=int, default=240_000, help="for the embedder")
    parser.add_argument("--talks", type=int, default=1400, help="for the judge")
    parser.add_argument("--crowds", type=int, default=400, help="more, in which all talk at once")
    parser.add_argument("--changes", type=int, default=1516, help="more, with moves and the like")
    parser.add_argument("--long", type=int, default=300, help="more, of 2 to 30 minutes")
    parser.add_argument("--judges", type=int, help="in the ensemble; default: 4, and 2 of the bins")
    parser.add_argument("--epochs", type=int, help="default: 8, and 20 for a judge")
    parser.add_argument("--work", type=Path, default=Path("build/training/talkers"))
    parser.add_argument("--processes", type=int, default=usable_cpus(), help="to work in")
    parser.add_argument("--out", type=Path, default=judge.WEIGHTS.parent, help="for the ONNX files")
    return parser.parse_args()


def make_detector(given: argparse.Namespace, executor: Executor) -> None:
    # The processes that make examples import this file, and have no use for PyTorch.
    import torch

    from training.talkers.detector import errors, train_detector
    from training.to_onnx import write_onnx

    def clips(seeds: range, held_out: bool) -> tuple[torch.Tensor, torch.Tensor]:
        material = Material.of(given.speech, given.noise, held_out=held_out)
        speakers = share_of(sorted(given.voices.iterdir()), held_out) if given.voices else []
        further = [path for speaker in speakers for path in sorted(speaker.iterdir())]
        paths = [*material.readers] * _READER_WEIGHT + further
        draw = partial(draw_clip, voices=paths, noises=material.noises)
        spectra, labels = zip(*executor.map(draw, seeds, chunksize=100), strict=True)
        return torch.tensor(np.array(spectra)).half(), torch.tensor(np.array(labels))

    torch.manual_seed(0)
    detector = train_detector(*clips(range(given.clips), False), given.epochs or 8)
    spectra, labels = clips(range(10**6, 10**6 + min(given.clips, 300)), True)
    missed, false = errors(detector, spectra, labels)
    print(
        f"Held out: {missed:.1%} of speech frames missed, {false:.1%} of others taken for speech."
    )
    inputs = {"spectra": (spectra[:1].float(), [2])}
    write_onnx(detector, given.out / speech.WEIGHTS.name, inputs, ["chances"])


def make_embedder(given: argparse.Namespace, executor: Executor) -> None:
    import torch

    from training.talkers.embedder import equal_error_rate, train_embedder
    from training.to_onnx import write_onnx

    seen, unseen = (Material.of(given.speech, given.noise, held_out=each) for each in (False, True))
    speakers = speakers_of(
        seen.readers, given.voices, [*unseen.readers, *seen.for_the_judge.readers]
    )
    others = [*seen.noises, *[files[0] for files in speakers][: len(seen.noises) // 2]]
    torch.manual_seed(0)
    drawn = utterances(speakers, others, given.utterances, executor)
    embedder = train_embedder(*map(torch.from_numpy, drawn), given.epochs or 8)
    strangers, count = speakers_of(unseen.readers), min(given.utterances, 1200)
    drawn = utterances(strangers, unseen.noises, count, executor, speeds=[1])
    spectra, labels = map(torch.from_numpy, drawn)
    print(f"Held out: an equal error rate of {equal_error_rate(embedder, spectra, labels):.1%}.")
    inputs = {"spectra": (spectra[:1].float(), [2])}
    write_onnx(embedder, given.out / voices.WEIGHTS.name, inputs, ["embeddings"])


def make_judge(given: argparse.Namespace, executor: Executor) -> None:
    _judge(given, executor, from_solos, [*_long(given), *_short(given)], judge.WEIGHTS, 4)


def make_judge_of_bins(given: argparse.Namespace, executor: Executor) -> None:
    _judge(given, executor, from_bins, _short(given), judge.BINS_WEIGHTS, 2)


def _short(given: argparse.Namespace) -> list[Draw]:
    seeds = [*range(given.talks), *islice(filter(is_crowded, count(given.talks)), given.crowds)]
    return [*map(Draw, seeds), *map(Draw, range(given.changes), cycle(_CHANGES))]


def _long(given: argparse.Namespace) -> list[Draw]:
    """Every third has a change."""
    seeds = islice(filterfalse(is_crowded, count(HELD_OUT_SEED - 1, -1)), given.long)
    kinds = chain.from_iterable((None, None, each) for each in cycle(_CHANGES))
    minutes = np.random.default_rng(0).permutation(np.geomspace(*_LONG_MINUTES, given.long))
    return list(map(Draw, seeds, kinds, minutes))


def _judge(
    given: argparse.Namespace,
    executor: Executor,
    propose: Callable[[Labelled], Iterator[Example]],
    draws: list[Draw],
    weights: Path,
    members: int,
) -> None:
    import torch

    from training.talkers.network import Ensemble, train_judge
    from training.to_onnx import write_onnx

    if max(each.seed for each in draws) >= HELD_OUT_SEED:
        raise SystemExit("So many conversations would take in the held-out seeds.")
    (folder := given.work / weights.stem).mkdir(parents=True, exist_ok=True)
    material = Material.of(given.speech, given.noise, held_out=False).for_the_judge
    stored = partial(stored_examples, folder, material, propose)
    examples = list(chain(*executor.map(stored, draws)))
    largest = max(examples, key=lambda each: len(each.own))
    own, between = torch.tensor(largest.own)[None], torch.tensor(largest.between)[None]
    inputs = {"own": (own, [1]), "between": (between, [1, 2])}
    seeds = range(given.judges or members)
    judges = executor.map(partial(train_judge, examples, given.epochs or 20), seeds)
    write_onnx(Ensemble(judges).eval(), given.out / weights.name, inputs, ["each", "same", "whole"])


_MAKERS = {
    "detector": make_detector,
    "embedder": make_embedder,
    "judge": make_judge,
    "judge-of-bins": make_judge_of_bins,
}


def main() -> None:
    given = arguments()
    with makers(given.processes) as executor:
        _MAKERS[given.network](given, executor)


if __name__ == "__main__":
    main()
