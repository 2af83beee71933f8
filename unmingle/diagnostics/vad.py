"""Voice activity detection (VAD): when each source sounds, by the power of its image.

A source is measured against itself, not against the others, so a quiet talker is kept under a loud
one. `python -m benchmarks.meetings` shows what a change to the settings does.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags, Spans, flags_of, spans_of
from unmingle.diagnostics.levels import FRAME_SECONDS

FramePowers = NDArray[np.float64]


@dataclass(frozen=True)
class Vad:
    range_db: float = 25.0
    """A source may sound in frames within this of its usual level. Echo dies away below."""
    loud_db: float = 13.0
    """It is loud in those that come within this."""
    audible_db: float = 35.0
    """But never in those that are this far below the loudest source's usual level."""
    noise_margin_db: float = 4.0
    """Unless it is loud, it must stand so far above its quietest frames, which hold room noise."""
    noise_quantile: float = 0.02
    sounding_db: tuple[float, float] = (6.0, 26.0)
    """It must stand so far above what usually leaks from the rest, or at most so far below them."""
    certain_db: tuple[float, float] = (10.0, 4.0)
    """The same for a loud frame, of which a turn needs one."""
    echo_db: float = 14.0
    """A frame so far below one of the four before it is echo."""
    pause_seconds: float = 0.25
    blip_seconds: float = 0.15

    def __call__(self, powers: FramePowers, sources: int | None = None) -> Flags:
        """Takes and gives (sources, frames). A row after so many `sources` is the background."""
        audible = max(map(usual, powers[:sources])) / _ratio(self.audible_db)
        total = powers.sum(axis=0)
        return np.array([self._active(own, total - own, audible) for own in powers[:sources]])

    def smoothed(self, active: Flags) -> Flags:
        """With short pauses bridged, and then blips dropped."""
        starts, stops = spans_of(active).T
        pauses = np.flatnonzero((starts[1:] - stops[:-1]) * FRAME_SECONDS < self.pause_seconds)
        starts, stops = np.delete(starts, pauses + 1), np.delete(stops, pauses)
        lasting = (stops - starts) * FRAME_SECONDS >= self.blip_seconds
        return flags_of(np.stack([starts, stops], axis=1)[lasting], 0, len(active))

    def _active(self, own: FramePowers, rest: FramePowers, audible: float) -> Flags:
        level = usual(own)
        loud = level / _ratio(self.loud_db)
        noise = float(np.quantile(own[own > 0], self.noise_quantile)) if level else 0
        floor = np.clip(noise * _ratio(self.noise_margin_db), level / _ratio(self.range_db), loud)
        leaking = rest > usual(rest) / _ratio(self.loud_db)
        leak = float(np.median(own[leaking] / rest[leaking])) if leaking.any() else 0

        def stands_out(margin_db: float, leak_db: float) -> Flags:
            return own > rest * min(leak * _ratio(margin_db), _ratio(-leak_db))

        runs = spans_of(self.smoothed((own > floor) & stands_out(*self.sounding_db)))
        certain = (own > max(loud, audible)) & stands_out(*self.certain_db)
        before, after = np.searchsorted(np.flatnonzero(certain), runs).T
        return self._without_echo(runs[after > before], own)

    def _without_echo(self, turns: Spans, own: FramePowers) -> Flags:
        """A turn ends a frame before its power starts to fall as an echo does."""
        recent = ndimage.maximum_filter1d(own, 5, origin=2, mode="constant")
        held = np.flatnonzero(own * _ratio(self.echo_db) >= recent)
        ends = held[np.searchsorted(held, turns[:, 1]) - 1]
        turns[:, 1] = np.where(turns[:, 1] < len(own), np.maximum(ends, turns[:, 0] + 1), len(own))
        return flags_of(turns, 0, len(own))


def usual(powers: FramePowers) -> float:
    """The frame power that has half of the total above it, which no silence can move."""
    ascending = np.sort(powers)
    totals = np.cumsum(ascending)
    return float(ascending[np.searchsorted(totals, totals[-1] / 2)])


def _ratio(decibels: float) -> float:
    return float(10 ** (decibels / 10))
