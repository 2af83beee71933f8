"""Fits the counter's judge on simulated rooms, and writes its weights into the package.

    python -m benchmarks.counting_fit SPEECH build/development

SPEECH is a folder of dry 16 kHz speech, as for the development set. Before the final fit, it prints
how each quarter of the scenes is counted by a judge fitted on the other three. It needs the
`train` extra.
"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from unmingle.separation.talkers.counting.count import weigh
from unmingle.separation.talkers.counting.judge import WEIGHTS, Judge, Values, inputs
from unmingle.separation.talkers.counting.trials import trials

from benchmarks.corpus import Scene, load_scenes
from benchmarks.crowds import NOISY, ROOM, SOLO, STUDIO, draw_crowd
from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import MAX_SOURCES

CROWDS = {ROOM: 400, STUDIO: 240, NOISY: 120, SOLO: 120}
NETWORKS = 4
HIDDEN = 8
DECAY = 8.0
SINGLE = 0.25
"""The weight of judging each fit rightly by itself, as the search for spare tracks must."""
FOLDS = 4


@dataclass(frozen=True)
class Example:
    sources: int
    fits: list[Values]
    """The contrasts of 2, 3, ... sources, up to two more than there are."""

    @classmethod
    def of(cls, scene: Scene) -> "Example":
        audio = Normalised.measure(ArrayRecording(scene.mixture, scene.rate), unreported)
        return cls(scene.sources, list(islice(trials(audio, 0, unreported), scene.sources + 1)))


def fit_judge(examples: Sequence[Example]) -> Judge:
    pairs = np.vstack([fit for each in examples for fit in each.fits])
    means, spreads = pairs.mean(axis=0), pairs.std(axis=0) + 1e-3
    rows = inputs(pairs, means, spreads)
    networks = [_fit_network(rows, examples, seed) for seed in range(NETWORKS)]
    first, second = map(np.array, zip(*networks, strict=True))
    return Judge(means, spreads, first, second[..., None])


def _fit_network(rows: Values, examples: Sequence[Example], seed: int) -> tuple[Values, Values]:
    """The two layers that minimise the cross-entropy of the counts and of the single fits."""
    sizes = [len(fit) for each in examples for fit in each.fits]
    truths = torch.tensor([[each.sources] for each in examples])
    numbers = torch.arange(1, MAX_SOURCES + 1)
    tried = numbers <= torch.tensor([[len(each.fits) + 1] for each in examples])
    fitted = tried & (numbers > 1)
    excess = (numbers > truths)[fitted].double()
    in_fit = torch.arange(max(sizes)) < torch.tensor(sizes)[:, None]

    rng, scores = np.random.default_rng(seed), torch.from_numpy(rows)
    first, second = (
        torch.tensor(rng.normal(0, 0.1, shape), requires_grad=True)
        for shape in ((rows.shape[1], 1 + HIDDEN), HIDDEN)
    )
    optimiser = torch.optim.LBFGS([first, second], max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        sums = scores @ first
        pairs = sums[:, 0] + sums[:, 1:].tanh() @ second
        odds = pairs.new_full(in_fit.shape, -torch.inf).masked_scatter(in_fit, pairs).logsumexp(1)
        logits = -odds.new_zeros(tried.shape).masked_scatter(fitted, odds).cumsum(1)
        of_counts = cross_entropy(
            logits.where(tried, -torch.inf), truths[:, 0] - 1, reduction="sum"
        )
        of_fits = binary_cross_entropy_with_logits(odds, excess, reduction="sum")
        decay = DECAY * (first.square().sum() + second.square().sum()) / 2
        total = of_counts + SINGLE * of_fits + decay
        optimiser.zero_grad()
        total.backward()
        return total

    optimiser.step(loss)
    return first.detach().numpy(), second.detach().numpy()


def cross_validate(examples: Sequence[Example]) -> None:
    rows = []
    for fold in range(FOLDS):
        judge = fit_judge([each for at, each in enumerate(examples) if at % FOLDS != fold])
        for each in examples[fold::FOLDS]:
            chances = weigh(map(judge, each.fits))
            rows.append((each.sources, chances.argmax() + 1, chances.max()))
    truths, counts, confidences = np.array(rows).T
    print("| Talkers | Scenes | Right | Off by more than one | Mean confidence |")
    print("|---|---|---|---|---|")
    for name, kept in [*((f"{n:g}", truths == n) for n in np.unique(truths)), ("All", truths > 0)]:
        errors = np.abs(counts - truths)[kept]
        print(
            f"| {name} | {len(errors)} | {np.mean(errors == 0):.0%} | {np.mean(errors > 1):.0%} "
            f"| {confidences[kept].mean():.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("development", type=Path)
    arguments = parser.parse_args()
    readers = sorted(arguments.speech.glob("*.flac"))
    crowds = (draw_crowd(seed, readers, kind) for kind in CROWDS for seed in range(CROWDS[kind]))
    scenes = chain(crowds, load_scenes(arguments.development, ["overlap", "turns"]))
    examples = [Example.of(scene) for scene in scenes]
    cross_validate(examples)
    np.savez(WEIGHTS, **asdict(fit_judge(examples)))


if __name__ == "__main__":
    main()
