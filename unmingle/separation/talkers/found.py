"""What is known of a recording's talkers before a method is fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmingle.base.errors import Notice
from unmingle.base.spans import Flags, Spans
from unmingle.schema.metrics import CountFacts, Start

Times: TypeAlias = NDArray[np.float64]
"""(frames,): the middle of each frame, in seconds from the start of the recording."""

BACKGROUND = -1
"""In place of a talker's number. The background's track is the last."""
CELL_SECONDS = 0.128
SOUNDING = 0.2
"""A position sounds in the cells where its share is above this."""
AUDIBLE = 0.3
"""A cell has a talker's sound if the chance of that is above this."""
_SELDOM = 0.3
"""Talkers take turns if they overlap for no more than this share of their time."""
_MORE = 0.8
"""More talkers than were asked for are reported from this chance on."""
_MISTAKEN, _SURE = 0.06, 0.6
"""It is unsure who is who if what the tracks have wrongly and what they lack add up to more than
the first share of the speech, or if the count's confidence is under the second."""
_FIRST_CELL_SECONDS = 0.032
"""The middle of the first cell."""


@dataclass(frozen=True)
class Talkers:
    """A talker sounds from one position or, with a restless head, from several."""

    present: int
    """How many there are to separate."""
    start: Start
    """With `bins`, the positions may not show everyone, and a method must find them itself."""
    talker_of_position: Sequence[int]
    shares: NDArray[np.float32]
    """(positions, cells): how much of the sound comes from each."""
    tenure: Flags
    """(positions, cells): when each may sound. Talkers who share a place hold it in turn."""
    sound: NDArray[np.float32]
    """(cells,): the chance that some talker sounds."""
    spoken: bool = True
    """Whether the recording is mainly speech. If not, any sound may be a talker."""
    count: CountFacts | None = None
    """The likeliest number of those that the options allow."""
    chances: NDArray[np.float64] = field(default_factory=lambda: np.ones(1))
    """Those of 1, 2, ... talkers, whatever the options say."""
    mistakes: NDArray[np.float32] = field(default_factory=lambda: np.zeros((1, 2), np.float32))
    """(talkers, 2): the expected shares of speech that each track has wrongly, and lacks."""

    @classmethod
    def all_at_once(cls, present: int) -> Self:
        """So many, who may all sound at any time."""
        shares = np.zeros((0, 1), np.float32)
        return cls(present, "bins", [], shares, shares > 0, np.ones(1, np.float32))

    @property
    def by_talker(self) -> NDArray[np.float32]:
        """(talkers, cells): the shares of each one's positions, added up."""
        whose = np.arange(self.present)[:, None] == np.array(self.talker_of_position, int)
        return np.asarray(whose.astype(np.float32) @ self.shares)

    @property
    def in_turns(self) -> bool:
        """Whether they seldom sound together."""
        counts = np.count_nonzero(self.by_talker > SOUNDING, axis=0)
        seldom = np.count_nonzero(counts > 1) <= _SELDOM * np.count_nonzero(counts)
        return self.start != "bins" and bool(seldom)

    def within(self, spans: Spans, rate: int) -> Self:
        """As if the recording were silent outside of these samples."""
        inside = np.searchsorted(spans.ravel(), rate * cell_times(len(self.sound))) % 2 == 1
        return replace(self, shares=self.shares * inside, sound=self.sound * inside)

    def warnings(self, asked: int) -> list[Notice]:
        if self.present < asked:
            detail = (
                f"Of the {asked} sources asked for, only {self.present} could be told apart, so "
                "the other tracks are silent. Sources in the same place count as one."
            )
            return [Notice("spare_sources", detail)]
        if self.spoken and self.chances[asked:].sum() >= _MORE:
            detail = (
                f"About {asked + 1 + np.argmax(self.chances[asked:])} talkers were heard, and "
                f"{asked} asked for, so some share a track. Ask for more sources."
            )
            return [Notice("more_sources", detail)]
        if self.spoken and self.start == "solos" and self._doubtful:
            detail = (
                "Neither the places nor the voices tell for sure who is who, so one person may "
                "have two tracks, or two people one. Check the tracks, or give the known turns."
            )
            return [Notice("uncertain_talkers", detail)]
        return []

    @property
    def _doubtful(self) -> bool:
        speech = self.by_talker.sum(axis=1)[: len(self.mistakes)]
        mistaken = speech @ self.mistakes[: len(speech)].sum(axis=1) > _MISTAKEN * speech.sum()
        return bool(mistaken or (self.count and self.count.confidence < _SURE))

    def cells(self, times: Times) -> NDArray[np.intp]:
        """The nearest to each time."""
        nearest = np.rint((times - _FIRST_CELL_SECONDS) / CELL_SECONDS).astype(np.intp)
        return nearest.clip(0, len(self.sound) - 1)


def cell_times(cells: int) -> Times:
    return _FIRST_CELL_SECONDS + CELL_SECONDS * np.arange(cells, dtype=np.float64)
