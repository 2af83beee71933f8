"""What can be said of a separation without references."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.recording import Samples
from unmingle.base.spans import Spans, flags_of, spans_of
from unmingle.diagnostics.confidence import confidences, weakness
from unmingle.diagnostics.features import FeatureMeter
from unmingle.diagnostics.levels import ChannelLevels, LevelMeter
from unmingle.diagnostics.tdoa import delays_ms, live_channels
from unmingle.diagnostics.vad import Vad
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

    def __init__(self, mixing: Mixing, rate: int, learned: Spans | None = None) -> None:
        """The confidence is judged only in the `learned` spans, if some microphones are off."""
        _, channels, sources = mixing.columns.shape
        self._mixing = mixing
        self._rate = rate
        self._learned = learned
        self._levels = LevelMeter(sources, rate, channels)
        self._restored = LevelMeter(sources, rate, channels)
        self._features = FeatureMeter(sources, rate, live_channels(mixing))

    def add(self, block: Samples) -> None:
        """Take in the next (sources, samples, channels)."""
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

    def findings(self) -> Findings:
        self._levels.finish()
        self._restored.finish()
        levels, frame, length = self._written.levels_db(), self._levels.frame, self._levels.length
        active = Vad()(self._levels.frame_powers())
        turns = [np.minimum(spans_of(each) * frame, length) for each in active]
        shares, peaks = self._features.shares(), self._features.peaks()
        confidence = confidences(self._features.features(), peaks)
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
