"""What can be said of a separation without references."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.recording import Samples
from unmingle.diagnostics.confidence import confidences, weakness
from unmingle.diagnostics.features import CueMeter
from unmingle.diagnostics.levels import ChannelLevels, LevelMeter
from unmingle.diagnostics.tdoa import delays_ms, live_channels
from unmingle.diagnostics.vad import spans, speaking
from unmingle.schema.metrics import Interval, SourceFacts, reported
from unmingle.separation.mixing import Mixing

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

    def __init__(self, mixing: Mixing, rate: int) -> None:
        _, channels, sources = mixing.columns.shape
        self._mixing = mixing
        self._rate = rate
        self._levels = LevelMeter(sources, rate, channels)
        self._returned = LevelMeter(sources, rate, channels)
        self._cues = CueMeter(sources, rate, live_channels(mixing))

    def add(self, block: Samples) -> None:
        """Take in the next (sources, samples, channels)."""
        self._levels.add(block)
        self._cues.add(block)

    def watch(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Add each block, and pass it on."""
        for block in blocks:
            self.add(block)
            yield block

    def add_returned(self, block: Samples) -> None:
        """Take in images that went on to other timelines. Levels and peaks are then theirs."""
        self._returned.add(block)

    @property
    def _written(self) -> LevelMeter:
        return self._returned if self._returned.length else self._levels

    def channel_levels(self, number: int) -> ChannelLevels:
        """Those of an image, once the findings are made."""
        return self._written.channel_levels(number)

    def findings(self) -> Findings:
        self._levels.finish()
        self._returned.finish()
        levels, frame, length = self._written.levels_db(), self._levels.frame, self._levels.length
        active = speaking(self._levels.frame_powers())
        turns = [np.minimum(spans(each) * frame, length) for each in active]
        shares, peaks = self._cues.shares(), self._cues.peaks()
        confidence = confidences(self._cues.cues(), peaks)
        delays = delays_ms(self._mixing)
        delays[peaks < _SILENT] = np.nan
        order = np.argsort(-levels, kind="stable").tolist()
        sources = [
            SourceFacts(
                index=index,
                level_db=levels[number],
                active_share=np.diff(turns[number]).sum() / length,
                intervals=[
                    Interval(start=start, end=end) for start, end in turns[number] / self._rate
                ],
                confidence=confidence[number],
                delays_ms=[reported(delay) for delay in delays[number]],
            )
            for index, number in enumerate(order, 1)
        ]
        return Findings(order, sources, weakness(confidence, shares))
