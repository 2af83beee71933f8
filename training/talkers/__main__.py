"""Train the speech detector, and then the judge, which is told what the detector says.

SPEECH has one dry 16 kHz FLAC file a reader, and NOISE has mono 16 kHz WAV files of 10 s or more.
The judge's examples are kept in the work folder, so an interrupted run goes on from there. Empty
that folder after a change to the detector or to the evidence.
"""

import argparse
from concurrent.futures import Executor
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import numpy as np

from training.conversations import HELD_OUT_SEED, Material, is_crowded, share_of
from training.processes import makers
from training.talkers.clips import draw_clip
from training.talkers.examples import stored_examples
from unmingle.base.cpus import usable_cpus
from unmingle.separation.talkers import judge, speech

_READER_WEIGHT = 6
"""A reader's file is drawn so many times as often as one of the further voices, which are short."""


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training.talkers", description=__doc__)
    parser.add_argument("network", choices=["detector", "judge"])
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--voices", type=Path, help="more speech for the detector: SPEAKER/*.WAV")
    parser.add_argument("--clips", type=int, default=5000, help="for the detector")
    parser.add_argument("--talks", type=int, default=500, help="for the judge")
    parser.add_argument("--crowds", type=int, default=400, help="more, in which all talk at once")
    parser.add_argument("--judges", type=int, default=3, help="in the ensemble")
    parser.add_argument("--epochs", type=int, help="default: 8 for the detector, 20 for the judge")
    parser.add_argument("--work", type=Path, default=Path("build/training/talkers"))
    parser.add_argument("--processes", type=int, default=usable_cpus(), help="that make examples")
    parser.add_argument("--out", type=Path, help="the ONNX file; default: in the package")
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
        voices = [*material.readers] * _READER_WEIGHT + further
        draw = partial(draw_clip, voices=voices, noises=material.noises)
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
    write_onnx(detector, given.out or speech.WEIGHTS, inputs, ["chances"])


def make_judge(given: argparse.Namespace, executor: Executor) -> None:
    import torch

    from training.talkers.network import Ensemble, train_judge
    from training.to_onnx import write_onnx

    seeds = [*range(given.talks), *islice(filter(is_crowded, count(given.talks)), given.crowds)]
    if max(seeds) >= HELD_OUT_SEED:
        raise SystemExit("So many conversations would take in the held-out seeds.")
    given.work.mkdir(parents=True, exist_ok=True)
    material = Material.of(given.speech, given.noise, held_out=False)
    examples = list(chain(*executor.map(partial(stored_examples, given.work, material), seeds)))
    torch.manual_seed(0)
    judges = Ensemble(train_judge(examples, given.epochs or 20) for _ in range(given.judges))
    largest = max(examples, key=lambda each: len(each.own))
    own, between = torch.tensor(largest.own)[None], torch.tensor(largest.between)[None]
    inputs = {"own": (own, [1]), "between": (between, [1, 2])}
    write_onnx(judges.eval(), given.out or judge.WEIGHTS, inputs, ["each", "same", "whole"])


def main() -> None:
    given = arguments()
    with makers(given.processes) as executor:
        (make_detector if given.network == "detector" else make_judge)(given, executor)


if __name__ == "__main__":
    main()
