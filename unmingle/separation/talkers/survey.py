"""Goes through a whole recording, and proposes the positions from which its sound comes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from unmingle.base.progress import Progress, Stage, part
from unmingle.dsp.arrays import Powers
from unmingle.dsp.normalisation import Normalised
from unmingle.separation.talkers.crowds import Crowd
from unmingle.separation.talkers.directions import CELL, Directions, Stretch, Values
from unmingle.separation.talkers.evidence import Evidence, Timeline
from unmingle.separation.talkers.positions import Likeness, Position
from unmingle.separation.talkers.shares import Projections
from unmingle.separation.talkers.solos import linked, solo_frames
from unmingle.separation.talkers.speech import speech_chances

MOST_POSITIONS = 64
_SPOKEN = 0.15
"""A recording is mainly speech if so much of its sound is sure to be."""


@dataclass(frozen=True)
class Proposal:
    """Positions, of which some may be one talker's, and some no talker's."""

    likeness: Likeness
    projections: Projections
    timeline: Timeline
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
        evidence = Evidence.of(
            positions, likeness, projections, timeline, hertz, from_bins=from_bins
        )
        return cls(likeness, projections, timeline, evidence)

    def shares(self, kept: Sequence[int]) -> Values:
        """(kept, cells): how much of the sound comes from each, if there are no others."""
        return self.projections.shares(self.likeness.overall, kept, self.timeline.sound)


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
        rows, most = [], -1.0
        for done, stretch in enumerate(directions):
            found = [Position.of(stretch, frames) for frames in solo_frames(stretch)]
            solos = linked([*solos, *found], stretch.frequencies, MOST_POSITIONS)
            rows.append(_timeline_rows(stretch))
            if (mass := rows[-1][0].sum()) > most:
                most, busiest = mass, stretch
            progress(Stage.SURVEYING, (done + 1) / len(directions.spans) / 2)
        solos = solos or [Position.of(busiest, np.arange(busiest.spectra.shape[2]))]
        return cls(directions, Timeline(*np.hstack(rows)), solos, busiest)

    @property
    def spoken(self) -> bool:
        """Whether the recording is mainly speech."""
        masses, sure = self.timeline.masses, ndimage.uniform_filter1d(self.timeline.speech, 5) > 0.7
        return bool(masses @ sure >= _SPOKEN * masses.sum())

    def as_speech(self) -> Self:
        """The same with every sound taken for speech, so that it may have a track."""
        masses = self.timeline.masses
        return replace(self, timeline=replace(self.timeline, speech=masses / (masses + 20)))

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


def _timeline_rows(stretch: Stretch) -> Values:
    levels = np.log10(np.minimum(stretch.snrs, 1e9) + 1).mean(axis=0)
    by_frame = np.stack([speech_chances(stretch.spectra), levels])
    return np.vstack([stretch.masses.sum(axis=0), by_frame.reshape(2, -1, CELL).mean(axis=2)])
