"""Train the speech detector and the voice embedder, and then the judge, which hears of both.

SPEECH has one dry 16 kHz FLAC file a reader, and NOISE has mono 16 kHz WAV files of 10 s or more.
The judge's examples are kept in the work folder, so an interrupted run goes on from there. Empty
that folder after a change to the other networks or to the evidence.
"""

import argparse
from concurrent.futures import Executor
from functools import partial
from itertools import chain, count, cycle, islice
from pathlib import Path

import numpy as np

from simulation.changes import KINDS
from training.conversations import HELD_OUT_SEED, Material, is_crowded, share_of
from training.processes import makers
from training.talkers.clips import draw_clip
from training.talkers.examples import stored_examples
from training.talkers.utterances import speakers_of, utterances
from unmingle.base.cpus import usable_cpus
from unmingle.separation.talkers import judge, speech, voices

_READER_WEIGHT = 6
"""A reader's file is drawn so many times as often as one of the further voices, which are short."""
_CHANGES = (*KINDS, "move", "swap", "shared")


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
    parser.add_argument("--judges", type=int, default=4, help="half as many judge the bins")
    parser.add_argument("--epochs", type=int, help="default: 8, 8 and 20 for the three networks")
    parser.add_argument("--work", type=Path, default=Path("build/training/talkers"))
    parser.add_argument("--processes", type=int, default=usable_cpus(), help="that make examples")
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
    import torch

    from training.talkers.network import Ensemble, train_judge
    from training.to_onnx import write_onnx

    seeds = [*range(given.talks), *islice(filter(is_crowded, count(given.talks)), given.crowds)]
    if max([*seeds, given.changes]) >= HELD_OUT_SEED:
        raise SystemExit("So many conversations would take in the held-out seeds.")
    given.work.mkdir(parents=True, exist_ok=True)
    material = Material.of(given.speech, given.noise, held_out=False).for_the_judge
    kinds = [*[None] * len(seeds), *islice(cycle(_CHANGES), given.changes)]
    stored = partial(stored_examples, given.work, material)
    examples = list(chain(*executor.map(stored, [*seeds, *range(given.changes)], kinds)))
    torch.manual_seed(0)
    largest = max(examples, key=lambda each: len(each.own))
    own, between = torch.tensor(largest.own)[None], torch.tensor(largest.between)[None]
    inputs = {"own": (own, [1]), "between": (between, [1, 2])}
    for path, chosen, members in [
        (judge.WEIGHTS, examples, given.judges),
        (judge.BINS_WEIGHTS, [each for each in examples if each.from_bins], -(-given.judges // 2)),
    ]:
        judges = Ensemble(train_judge(chosen, given.epochs or 20) for _ in range(members))
        write_onnx(judges.eval(), given.out / path.name, inputs, ["each", "same", "whole"])


_MAKERS = {"detector": make_detector, "embedder": make_embedder, "judge": make_judge}


def main() -> None:
    given = arguments()
    with makers(given.processes) as executor:
        _MAKERS[given.network](given, executor)


if __name__ == "__main__":
    main()
