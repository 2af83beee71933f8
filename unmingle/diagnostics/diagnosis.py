"""What can be said of a separation without references."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Samples
from unmingle.diagnostics.assessor.assessor import RANGE_DB, Assessor
from unmingle.diagnostics.assessor.chunks import Chunker
from unmingle.diagnostics.assessor.circumstances import circumstances
from unmingle.diagnostics.assessor.spectral import Values
from unmingle.diagnostics.levels import ChannelLevels, LevelMeter
from unmingle.diagnostics.naming import known_turns, names_of
from unmingle.diagnostics.tdoa import delays_ms
from unmingle.diagnostics.turns import turn_frames
from unmingle.schema.activity import Activity
from unmingle.schema.metrics import Interval, MethodFacts, SourceFacts, reported
from unmingle.separation.mixing import Mixing
from unmingle.separation.talkers.found import Talkers

_SILENT = 1e-5
"""A source whose peak has less than this share of the loudest one's energy has no delays."""


class Findings(NamedTuple):
    order: list[int]
    """The images' numbers, loudest first."""
    sources: list[SourceFacts]
    """In that order."""


class Diagnosis:
    """Measures the images of a mixing as their blocks go by."""

    def __init__(
        self, mixing: Mixing, talkers: Talkers, method: MethodFacts, tracks: int, rate: int
    ) -> None:
        """A track after the mixing's sources is the background."""
        channels = mixing.columns.shape[1]
        self._mixing, self._present, self._rate = mixing, talkers.present, rate
        self._levels = LevelMeter(tracks, rate, channels)
        self._restored = LevelMeter(tracks, rate, channels)
        self._chunker = Chunker(mixing, talkers, method, tracks, rate)
        self._assessor = Assessor(circumstances(talkers, method, channels))

    def add(self, block: Samples) -> None:
        """Take in the next (tracks, samples, channels)."""
        for chunk in self._chunker.add(block, self._levels.add(block)):
            self._assessor.add(chunk)

    def add_restored(self, block: Samples) -> None:
        """Take in images that went on to other timelines. Levels and peaks are then theirs."""
        self._restored.add(block)

    @property
    def _written(self) -> LevelMeter:
        return self._restored if self._restored.length else self._levels

    def channel_levels(self, number: int) -> ChannelLevels:
        """Those of an image, once the findings are made."""
        return self._written.channel_levels(number)

    def levels_db(self) -> NDArray[np.float64]:
        """Those of all tracks, once the findings are made."""
        return self._written.levels_db()

    def findings(self, activity: Activity | None = None, untouched: Sequence[int] = ()) -> Findings:
        """The `untouched` tracks are channels that held one source each."""
        self._assessor.add(self._chunker.finish(self._levels.finish()))
        self._restored.finish()
        count, seconds = self._mixing.columns.shape[2], self._levels.length / self._rate
        levels, powers = self.levels_db(), self._levels.frame_powers()[:count]
        assessment, spare = self._assessor.assessment(), (0, count - self._present)
        sdr, confidence = (np.pad(each, spare) for each in (assessment.sdr, assessment.confidence))
        silent = ~powers.any(axis=1)
        sdr[silent] = confidence[silent] = 0
        sdr[list(untouched)], confidence[list(untouched)] = RANGE_DB[1], 1
        turns = [self._turns(each) for each in np.pad(assessment.sounding, [spare, (0, 0)])]
        names = names_of(powers[: self._present], activity) if activity else {}
        peaks, delays = powers.max(axis=1), delays_ms(self._mixing)
        peaks[list(untouched)] = np.inf
        delays[peaks < _SILENT * powers.max()] = np.nan
        order, sources = np.argsort(-levels[:count], kind="stable").tolist(), []
        for index, number in enumerate(order, 1):
            source = SourceFacts(
                index=index,
                name=names.get(number),
                level_db=levels[number],
                estimated_sdr=sdr[number],
                confidence=confidence[number],
                spare=number >= self._present,
                delays_ms=[reported(delay) for delay in delays[number]],
                active_share=0,
                intervals=[],
            )
            if activity and source.name:
                turns[number] = known_turns(turns[number], source.name, activity)
            source.set_turns(turns[number], seconds)
            sources.append(source)
        return Findings(order, sources)

    def _turns(self, chances: Values) -> list[Interval]:
        edges = np.minimum(turn_frames(chances) * self._levels.frame, self._levels.length)
        return [Interval(start=start, end=end) for start, end in edges / self._rate]
