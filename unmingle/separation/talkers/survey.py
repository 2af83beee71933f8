"""Goes through a whole recording, and proposes the positions from which its sound comes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from unmingle.base.follower import follower
from unmingle.base.progress import Progress, Stage, part
from unmingle.base.spans import Flags
from unmingle.dsp.arrays import Powers
from unmingle.dsp.normalisation import Normalised
from unmingle.separation.talkers.crowds import Crowd
from unmingle.separation.talkers.directions import CELL, Directions, Stretch, Values
from unmingle.separation.talkers.evidence import Evidence
from unmingle.separation.talkers.found import BACKGROUND
from unmingle.separation.talkers.occupants import Occupants
from unmingle.separation.talkers.positions import Likeness, Position
from unmingle.separation.talkers.shares import Projections, non_negative
from unmingle.separation.talkers.solos import SAME, linked, solo_frames
from unmingle.separation.talkers.speech import mainly_speech, speech_chances
from unmingle.separation.talkers.timeline import Timeline
from unmingle.separation.talkers.voices import embeddings

MOST_POSITIONS = 64
_FOREIGN, _OWN = 0.1, 0.2
"""A position is an overlap if it holds the first of other talkers, and the second of its own."""


class Seating(NamedTuple):
    occupants: list[int]
    shares: Values
    """(occupants, cells): how much of the sound comes from each."""
    tenure: Flags


@dataclass(frozen=True)
class Proposal:
    """Occupants of positions, of which some may be one talker, and some no talker."""

    likeness: Likeness
    projections: Projections
    timeline: Timeline
    occupants: Occupants
    evidence: Evidence

    @classmethod
    def of(
        cls,
        positions: Sequence[Position],
        stretches: Iterable[Stretch],
        timeline: Timeline,
        *,
        from_bins: bool,
    ) -> Self:
        parts = []
        for stretch in stretches:
            parts.append(Projections.of(stretch, positions))
        hertz = stretch.frequencies
        likeness, projections = Likeness.of(positions, hertz), Projections.joined(parts)
        shares = projections.shares(likeness.overall, range(len(positions)))
        occupants = Occupants.of(shares, timeline.voices, parting=not from_bins)
        known = positions, likeness, projections, shares, occupants, timeline, hertz
        evidence = Evidence.of(*known, from_bins=from_bins)
        return cls(likeness, projections, timeline, occupants, evidence)

    def seating(self, whose: Mapping[int, int]) -> Seating:
        """If these occupants are all that there are. A talker's most alike become one."""
        whose = self._without_overlaps(whose)
        occupants, talkers = self.occupants[list(whose)], np.array(list(whose.values()))
        likeness, tenure = self.likeness.overall, occupants.tenure
        kept, at = np.unique(occupants.positions, return_inverse=True)
        shares = self.projections.shares(likeness, kept.tolist(), self.timeline.sound)[at] * tenure
        alike = likeness[np.ix_(kept[at], kept[at])] > 1 - SAME
        joins = (alike & (talkers[:, None] == talkers)).argmax(axis=1)
        firsts = np.unique(joins)
        members = firsts[:, None] == joins
        shares = np.minimum(members @ shares, 1)
        return Seating(np.array(list(whose))[firsts].tolist(), shares, members @ tenure)

    def _without_overlaps(self, whose: Mapping[int, int]) -> dict[int, int]:
        """A talker's further position does harm if another talker's explains a part of it."""
        at, talkers = self.occupants.positions[list(whose)], np.array(list(whose.values()))
        likeness, others = self.likeness.overall[np.ix_(at, at)], talkers[:, None] != talkers
        surer = np.triu(~others, 1)
        shared = (others & (at[:, None] == at)).any(axis=0)
        amounts = non_negative(
            likeness, likeness, surer | (others & (talkers != BACKGROUND)[:, None])
        )
        mixed = ((amounts * others).sum(axis=0) > _FOREIGN) & surer.any(axis=0) & ~shared
        mixed &= (amounts * surer).sum(axis=0) > _OWN
        return {each: whose[each] for each in compress(whose, ~mixed | (talkers == BACKGROUND))}


@dataclass(frozen=True)
class Survey:
    directions: Directions
    timeline: Timeline
    solos: list[Position]
    """At least one. If nobody sounds alone, it is all of the sound."""
    busiest: Stretch

    @classmethod
    def of(cls, audio: Normalised, progress: Progress) -> Self:
        directions = Directions.fit(audio)
        solos: list[Position] = []
        timelines: list[Timeline] = []
        most = -1.0

        def measure(stretch: Stretch) -> None:
            timelines.append(_timeline(directions, stretch))

        with follower(most_pending=1) as follow:
            for done, stretch in enumerate(directions):
                if (mass := stretch.masses.sum()) > most:
                    most, busiest = mass, stretch
                follow(partial(measure, stretch))
                found = [Position.of(stretch, frames) for frames in solo_frames(stretch)]
                solos = linked([*solos, *found], stretch.frequencies, MOST_POSITIONS)
                progress(Stage.SURVEYING, (done + 1) / len(directions.spans) / 2)
        solos = solos or [Position.of(busiest, np.arange(busiest.spectra.shape[2]))]
        return cls(directions, Timeline.joined(timelines), solos, busiest)

    @property
    def spoken(self) -> bool:
        """Whether the recording is mainly speech."""
        return mainly_speech(self.timeline.speech, self.timeline.masses)

    def as_speech(self) -> Self:
        """With every sound taken for speech, but with no voice, so that it may have a track."""
        masses, voices = self.timeline.masses, np.zeros_like(self.timeline.voices)
        timeline = replace(self.timeline, speech=masses / (masses + 20), voices=voices)
        return replace(self, timeline=timeline)

    def from_solos(self, progress: Progress) -> Proposal:
        stretches = self._again(part(progress, 1, 2))
        return Proposal.of(self.solos, stretches, self.timeline, from_bins=False)

    @cached_property
    def crowd(self) -> Crowd:
        return Crowd(self.busiest)

    def from_bins(self, posteriors: Powers) -> Proposal:
        """Of the busiest stretch alone, from posteriors that the `crowd` gave."""
        stretch, frames = self.busiest, self.crowd.frames
        positions = [Position.of(stretch, frames, each) for each in posteriors.swapaxes(0, 1)]
        return Proposal.of(positions, [stretch], self.timeline[stretch.cells], from_bins=True)

    def _again(self, progress: Progress) -> Iterator[Stretch]:
        count = len(self.directions.spans)
        for done, stretch in enumerate(self.directions if count > 1 else [self.busiest], 1):
            yield stretch
            progress(Stage.SURVEYING, done / count)


def _timeline(directions: Directions, stretch: Stretch) -> Timeline:
    levels = np.log10(np.minimum(stretch.snrs, 1e9) + 1).mean(axis=0)
    speech, levels = np.reshape([speech_chances(stretch.spectra), levels], (2, -1, CELL)).mean(2)
    voices = embeddings(directions.audio, directions.stft, stretch.cells)
    return Timeline(stretch.masses.sum(axis=0), speech, levels, voices)
