"""What can be said of a separation without references."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmingle.base.errors import Notice
from unmingle.base.recording import Samples
from unmingle.base.spans import Flags, Spans, flags_of, spans_of
from unmingle.diagnostics.confidence import confidences, weakness
from unmingle.diagnostics.features import FeatureMeter
from unmingle.diagnostics.levels import ChannelLevels, LevelMeter
from unmingle.diagnostics.naming import known_turns, names_of
from unmingle.diagnostics.tdoa import delays_ms, live_channels
from unmingle.diagnostics.vad import Vad
from unmingle.schema.activity import Activity
from unmingle.schema.metrics import Interval, SourceFacts, reported
from unmingle.separation.mixing import Mixing
from unmingle.separation.talkers.found import Talkers

_SILENT = 1e-5
"""A source whose peak has less than this share of the loudest one's energy has no delays."""


class Findings(NamedTuple):
    order: list[int]
    """The images' numbers, loudest first."""
    sources: list[SourceFacts]
    """In that order."""
    warnings: list[Notice]


class Diagnosis:
    """Measures the images of a mixing as their blocks go by."""

    def __init__(
        self, mixing: Mixing, tracks: int, rate: int, learned: Spans | None = None
    ) -> None:
        """A track after the mixing's sources is the background.

        The confidence is judged only in the `learned` spans, if some microphones are off.
        """
        channels = mixing.columns.shape[1]
        self._mixing = mixing
        self._rate = rate
        self._learned = learned
        self._levels = LevelMeter(tracks, rate, channels)
        self._restored = LevelMeter(tracks, rate, channels)
        self._features = FeatureMeter(tracks, rate, live_channels(mixing))

    def add(self, block: Samples) -> None:
        """Take in the next (tracks, samples, channels)."""
        start = self._levels.length
        self._levels.add(block)
        if self._learned is not None:
            block = block * flags_of(self._learned, start, self._levels.length)[:, None]
        self._features.add(block)

    def watch(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Add each block, and pass it on."""
        for block in blocks:
            self.add(block)
            yield block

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

    def findings(
        self, talkers: Talkers, activity: Activity | None = None, untouched: Sequence[int] = ()
    ) -> Findings:
        """The `untouched` tracks are channels that held one source each."""
        self._levels.finish()
        self._restored.finish()
        count, present = self._mixing.columns.shape[2], talkers.present
        levels, powers = self.levels_db()[:count], self._levels.frame_powers()
        turns = self._turns(Vad()(powers, count))
        names = {}
        if activity:
            names = names_of(powers[:present], activity)
            for number, name in names.items():
                turns[number] = known_turns(turns[number], name, activity)
        shares, peaks = self._features.shares()[:count], self._features.peaks()[:count]
        peaks /= peaks.max() or 1
        confidence = confidences(self._features.features(), peaks, talkers.chances[0])
        delays = delays_ms(self._mixing)
        confidence[list(untouched)] = peaks[list(untouched)] = 1
        delays[peaks < _SILENT] = np.nan
        order = np.argsort(-levels, kind="stable").tolist()
        seconds = self._levels.length / self._rate
        sources = [
            SourceFacts(
                index=index,
                name=names.get(number),
                level_db=levels[number],
                active_share=sum(each.end - each.start for each in turns[number]) / seconds,
                intervals=turns[number],
                confidence=confidence[number],
                spare=number >= present,
                delays_ms=[reported(delay) for delay in delays[number]],
            )
            for index, number in enumerate(order, 1)
        ]
        return Findings(order, sources, weakness(confidence, shares, peaks))

    def _turns(self, active: Flags) -> list[list[Interval]]:
        frame, length = self._levels.frame, self._levels.length
        spans = (np.minimum(spans_of(each) * frame, length) / self._rate for each in active)
        return [[Interval(start=start, end=end) for start, end in each] for each in spans]
