"""Fits the counter's judge on simulated rooms, and writes its weights into the package.

    python -m benchmarks.counting_fit SPEECH build/development

SPEECH is a folder of dry 16 kHz speech, as for the development set. Before the final fit, it prints
how each quarter of the scenes is counted by a judge fitted on the other three.
"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax

from benchmarks.corpus import Scene, load_scenes
from benchmarks.crowds import NOISY, ROOM, SOLO, STUDIO, draw_crowd
from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.options import MAX_SOURCES
from unmingle.separation.talkers.counting.count import weigh
from unmingle.separation.talkers.counting.judge import WEIGHTS, Judge, Values, inputs
from unmingle.separation.talkers.counting.trials import trials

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
    rows = inputs(pairs, means, spreads).astype(np.float32)
    networks = [_fit_network(rows, examples, seed) for seed in range(NETWORKS)]
    first, second = map(np.array, zip(*networks, strict=True))
    return Judge(means, spreads, first, second[..., None])


def _fit_network(
    rows: NDArray[np.float32], examples: Sequence[Example], seed: int
) -> tuple[Values, Values]:
    sizes = np.array([len(fit) for each in examples for fit in each.fits])
    truths = np.array([each.sources for each in examples])
    tried = np.arange(MAX_SOURCES) <= np.array([[len(each.fits)] for each in examples])

    def layers(weights: Values) -> tuple[Values, Values]:
        return weights[:-HIDDEN].reshape(-1, 1 + HIDDEN), weights[-HIDDEN:]

    def loss(weights: Values) -> tuple[float, Values]:
        first, second = layers(weights)
        sums = rows @ first.astype(np.float32)
        hidden = np.tanh(sums[:, 1:])
        pairs = sums[:, 0] + hidden @ second
        odds = np.logaddexp.reduceat(pairs, np.cumsum(sizes) - sizes)
        misfit, slopes = _misfit(odds, truths, tried)
        errors = np.repeat(slopes, sizes) * np.exp(pairs - np.repeat(odds, sizes))
        back = errors[:, None] * np.c_[np.ones(len(pairs)), second * (1 - hidden**2)]
        gradient = np.r_[(rows.T @ back.astype(np.float32)).ravel(), errors @ hidden]
        return misfit + DECAY * weights @ weights / 2, gradient + DECAY * weights

    start = np.random.default_rng(seed).normal(0, 0.1, rows.shape[1] * (1 + HIDDEN) + HIDDEN)
    return layers(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x)


def _misfit(
    odds: Values, truths: NDArray[np.int64], tried: NDArray[np.bool_]
) -> tuple[float, Values]:
    """The cross-entropy of the counts and of the single fits, and its slope in each fit's odds."""
    numbers = np.arange(1, MAX_SOURCES + 1)
    fitted, table = tried & (numbers > 1), np.zeros(tried.shape)
    table[fitted] = odds
    logs = log_softmax(np.where(tried, -table.cumsum(axis=1), -np.inf), axis=1)
    fewer = (np.exp(logs).cumsum(axis=1) - np.exp(logs))[fitted]
    excess = (numbers > truths[:, None])[fitted]
    of_counts = -logs[numbers == truths[:, None]].sum()
    of_fits = -log_expit(np.where(excess, odds, -odds)).sum()
    return of_counts + SINGLE * of_fits, fewer - excess + SINGLE * (expit(odds) - excess)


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
