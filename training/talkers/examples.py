"""Proposals of positions in simulated conversations, with what the judge should say of them."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from simulation.arrays import RATE, Signals
from simulation.changes import Kind
from simulation.layout import log_uniform
from simulation.turns import FRAME
from training.conversations import Material, Talk, draw_talk
from training.talkers.clips import STFT
from training.voices import coloured
from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording
from unmingle.base.spans import Flags
from unmingle.dsp.arrays import power
from unmingle.dsp.normalisation import Normalised
from unmingle.separation.excerpts import Frames
from unmingle.separation.talkers.directions import CELL, Values
from unmingle.separation.talkers.survey import Proposal, Survey

_CUT = 5 * STFT.hop
"""Excerpts start at multiples of this, which frames of both kinds divide."""
_HEARD_SECONDS = 1.2
"""In an excerpt, a talker who says less may be found or not."""
_MOST_FROM_BINS = 7
_EQUALISED = 0.3
"""The share of the short conversations with a change in which all voices have one spectrum."""


class Example(NamedTuple):
    """Labels are NaN where either answer is right."""

    own: Values
    between: Values
    each: Values
    same: Values
    whole: Values


class Draw(NamedTuple):
    """The arguments of `draw_talk`."""

    seed: int
    kind: Kind | None = None
    minutes: float = 0


@dataclass(frozen=True)
class Labelled:
    """What is kept of a conversation."""

    mixture: Signals
    active: Flags
    owners: NDArray[np.int8]
    """(bins, frames): the loudest talker at each point. The background comes after the talkers."""
    spoken: bool
    may_be_crowded: bool = False
    """Whether the product might look for its positions in the bins."""

    @classmethod
    def of(cls, talk: Talk) -> Self:
        powers = [
            power(STFT.of(each)[:512]).sum(axis=1) for each in (*talk.images, talk.background)
        ]
        whole = cls(talk.mixture, talk.active, np.argmax(powers, axis=0).astype("i1"), talk.spoken)
        return replace(whole, may_be_crowded=whole.crowded > 0)

    @property
    def crowded(self) -> float:
        """From 0 to 1, as the share of the speech that is overlapped goes from 35 to 65%."""
        counts = self.active.sum(axis=0)
        return float(
            np.interp((counts > 1).sum() / max((counts > 0).sum(), 1), [0.35, 0.65], [0, 1])
        )

    def hissing(self, rng: np.random.Generator) -> Self:
        """By cheap microphones with loud noise of their own, which start early and stop late."""
        cuts = rng.integers(4, size=2)
        mixture = np.pad(self.mixture, [_CUT * cuts, (0, 0)])
        hiss = coloured(rng, rng.normal(size=mixture.T.shape), 2).T
        hiss *= self.mixture.std() / hiss.std() * 10 ** (rng.uniform(3, 25) / -20)
        heard, noise = (power(STFT.of(each)[:512]).sum(axis=1) for each in (mixture, hiss))
        owners = np.full(heard.shape, len(self.active), np.int8)
        owners[:, cuts[0] * _CUT // STFT.hop :][:, : self.owners.shape[1]] = self.owners
        owners[heard < noise] = len(self.active)
        active = np.pad(self.active, [(0, 0), cuts * _CUT // FRAME])
        return replace(self, mixture=np.float32(mixture + hiss), active=active, owners=owners)

    def excerpt(self, rng: np.random.Generator, shortest: float, longest: float) -> Self:
        """So many seconds of it, perhaps by fewer microphones."""
        cuts, channels = len(self.mixture) // _CUT, self.mixture.shape[1]
        size = min(round(log_uniform(rng, shortest, longest) * RATE / _CUT), cuts)
        start = _CUT * rng.integers(cuts - size + 1)
        stop = start + _CUT * size
        kept = rng.permutation(channels)[: rng.integers(2, channels + 1)]
        return replace(
            self,
            mixture=self.mixture[start:stop, kept],
            active=self.active[:, start // FRAME : stop // FRAME],
            owners=self.owners[:, start // STFT.hop : stop // STFT.hop + 1],
        )


def stored_examples(
    folder: Path, material: Material, examples: Callable[[Labelled], Iterator[Example]], draw: Draw
) -> list[Example]:
    """Those of one conversation and some excerpts. They are made if the folder lacks them."""
    path = folder / f"{draw.kind or 'talk'}_{draw.seed}.pickle"
    if not path.exists():
        made = [example for talk in _talks(material, draw) for example in examples(talk)]
        path.with_suffix(".partial").write_bytes(pickle.dumps(made))
        path.with_suffix(".partial").rename(path)
    return list(pickle.loads(path.read_bytes()))


def from_solos(talk: Labelled) -> Iterator[Example]:
    survey, masses = _surveyed(talk)
    proposal = survey.from_solos(unreported)
    occupants = proposal.occupants
    heard = [
        masses(np.flatnonzero(leading.repeat(CELL)) if shared else survey.solos[position].frames, 1)
        for position, leading, shared in zip(
            occupants.positions, occupants.leading, ~occupants.tenure.all(axis=1), strict=True
        )
    ]
    yield _example(talk, proposal, np.array(heard))


def from_bins(talk: Labelled) -> Iterator[Example]:
    """For each number of positions, up to two too many."""
    if not talk.may_be_crowded:
        return
    survey, masses = _surveyed(talk)
    frames = survey.busiest.first + survey.crowd.frames
    for count in range(2, min(len(talk.active) + 2, _MOST_FROM_BINS) + 1):
        posteriors = survey.crowd.posteriors(count, 0, unreported)
        heard = [masses(frames, each) for each in posteriors.swapaxes(0, 1)]
        yield _example(talk, survey.from_bins(posteriors), np.array(heard))


def _talks(material: Material, draw: Draw) -> Iterator[Labelled]:
    drawn, rng = draw_talk(draw.seed, material, *draw[1:]), np.random.default_rng([16, draw.seed])
    alike = draw.kind and np.random.default_rng([22, draw.seed]).random() < _EQUALISED
    talk = Labelled.of(drawn.equalised() if alike and not draw.minutes else drawn)
    del drawn
    yield talk
    if draw.minutes:
        yield talk.excerpt(rng, 60, len(talk.mixture) / RATE)
        return
    if talk.crowded == 1 or rng.random() < 0.5:
        excerpt = talk.excerpt(rng, 3, 30)
        doubtful = excerpt.crowded > 0 or rng.random() < 0.2
        yield replace(excerpt, may_be_crowded=doubtful and len(talk.active) < _MOST_FROM_BINS)
    if talk.spoken and len(talk.active) < 5 and (talk.crowded == 1 or rng.random() < 0.25):
        yield replace(talk.excerpt(rng, 3, 12).hissing(rng), may_be_crowded=True)


def _surveyed(talk: Labelled) -> tuple[Survey, Callable[[Frames, Values | float], Values]]:
    """Also how much weight each source has in some frames, of whose points there are shares."""
    survey = Survey.of(Normalised.measure(ArrayRecording(talk.mixture, RATE)), unreported)
    sources = len(talk.active) + 1
    stretches = survey.directions if len(survey.directions.spans) > 1 else [survey.busiest]
    weights = np.hstack([each.weights for each in stretches])
    missing = max(weights.shape[1] - talk.owners.shape[1], 0)
    owners = np.pad(talk.owners, [(0, 0), (0, missing)], constant_values=sources - 1)

    def masses(frames: Frames, shares: Values | float) -> Values:
        weighed = weights[:, frames] * shares
        return np.bincount(owners[:, frames].ravel(), weighed.ravel(), sources)

    return survey if talk.spoken else survey.as_speech(), masses


def _example(talk: Labelled, proposal: Proposal, masses: Values) -> Example:
    """`masses` are (occupants, sources): how much of each one's sound came from each source.

    An occupant is a talker if it is pure, or the best that its talker has.
    """
    speech = masses[:, :-1]
    noisy = masses[:, -1] / (masses.sum(axis=1) + 1e-9)
    purities = speech / (speech.sum(axis=1, keepdims=True) + 1e-9)
    whose, purity = purities.argmax(axis=1), purities.max(axis=1)
    usable = (noisy < 0.7) * (purity > 0.4) * purity * speech.max(axis=1) ** 0.1
    best = (usable > 0) & (usable >= (usable * (whose[:, None] == whose)).max(axis=1))
    talker = np.select(
        [best, noisy > 0.7, noisy > 0.5, purity > 0.8, purity < 0.65], [1, 0, np.nan, 1, 0], np.nan
    )
    noise = np.select([noisy > 0.7, noisy < 0.5], [1, 0], np.nan)

    required = talk.active.sum(axis=1) * FRAME / RATE > _HEARD_SECONDS
    talker[(talker == 1) & ~required[whose]] = np.nan
    clear = best | ((noisy < 0.6) & (purity > 0.55))
    same = np.where(np.outer(clear, clear), whose[:, None] == whose, np.nan)
    np.fill_diagonal(same, np.nan)
    missing = len(set(np.flatnonzero(required)) - set(whose[best]))
    beyond = [missing > count if missing >= count else np.nan for count in range(3)]
    labels = np.stack([talker, noise], axis=1), same, [*beyond, talk.crowded]
    each, same, whole = (np.array(values, "f4") for values in labels)
    return Example(proposal.evidence.own, proposal.evidence.between, each, same, whole)
