"""What can be said of a separation without references."""

from typing import NamedTuple

import numpy as np

from unmingle.errors import Notice
from unmingle.metrics import SourceFacts, reported
from unmingle.recording import Samples
from unmingle.scoring.confidence import confidences, weakness
from unmingle.scoring.cues import CueMeter
from unmingle.scoring.delays import delays_ms, live_channels
from unmingle.scoring.levels import LevelMeter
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
        self._levels = LevelMeter(sources, rate, channels)
        self._cues = CueMeter(sources, rate, live_channels(mixing))

    def add(self, block: Samples) -> None:
        """Take in the next (sources, samples, channels)."""
        self._levels.add(block)
        self._cues.add(block)

    def findings(self) -> Findings:
        levels, active_shares = self._levels.levels_db(), self._levels.active_shares()
        shares, peaks = self._cues.shares(), self._cues.peaks()
        confidence = confidences(self._cues.cues(), peaks)
        delays = delays_ms(self._mixing)
        delays[peaks < _SILENT] = np.nan
        order = np.argsort(-levels, kind="stable").tolist()
        sources = [
            SourceFacts(
                index=index,
                level_db=levels[number],
                active_share=active_shares[number],
                confidence=confidence[number],
                delays_ms=[reported(delay) for delay in delays[number]],
            )
            for index, number in enumerate(order, 1)
        ]
        return Findings(order, sources, weakness(confidence, shares))
