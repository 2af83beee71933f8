"""When each source sounds, read from the power of its image in each frame.

A source is measured against itself, not against the others, so a quiet talker is kept under a loud
one. `python -m benchmarks.activity DEVELOPMENT` shows what a change to the constants does.
"""

import numpy as np
from numpy.typing import NDArray

from unmingle.diagnostics.levels import FRAME_SECONDS

Powers = NDArray[np.float64]
Frames = NDArray[np.bool_]

RANGE_DB = 25.0
"""A source may sound in frames that come within this of its usual level. Echo dies away below."""
LOUD_DB = 10.0
"""It is loud in those that come within this."""
AUDIBLE_DB = 35.0
"""But never in those that are this far below the loudest source's usual level."""
NOISE_MARGIN_DB, NOISE_QUANTILE = 4.0, 0.02
"""Unless it is loud, it must stand so far above its quietest frames, which hold room noise."""
SOUNDING_MARGIN_DB, SOUNDING_LEAK_DB = 6.0, 26.0
"""It must stand so far above what usually leaks from the rest, or be at most so far below them."""
CERTAIN_MARGIN_DB, CERTAIN_LEAK_DB = 10.0, 4.0
"""The same for a loud frame that vouches for the run of sounding frames around it."""
PAUSE_SECONDS, BLIP_SECONDS = 0.3, 0.15


def speaking(powers: Powers) -> Frames:
    """Takes and gives (sources, frames)."""
    audible = max(map(usual, powers)) / _ratio(AUDIBLE_DB)
    total = powers.sum(axis=0)
    return np.array([_speaking(own, total - own, audible) for own in powers])


def usual(powers: Powers) -> float:
    """The frame power that has half of the total above it, which no silence can move."""
    ascending = np.sort(powers)
    totals = np.cumsum(ascending)
    return float(ascending[np.searchsorted(totals, totals[-1] / 2)])


def smoothed(active: Frames) -> Frames:
    """With short pauses bridged, and then blips dropped."""
    starts, stops = spans(active).T
    pauses = np.flatnonzero((starts[1:] - stops[:-1]) * FRAME_SECONDS < PAUSE_SECONDS)
    starts, stops = np.delete(starts, pauses + 1), np.delete(stops, pauses)
    lasting = (stops - starts) * FRAME_SECONDS >= BLIP_SECONDS
    return _filled(np.stack([starts, stops], axis=1)[lasting], len(active))


def spans(active: Frames) -> NDArray[np.intp]:
    """(runs, 2): the first frame of each run, and the one after its last."""
    return np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)


def _speaking(own: Powers, rest: Powers, audible: float) -> Frames:
    level = usual(own)
    loud = level / _ratio(LOUD_DB)
    noise = float(np.quantile(own[own > 0], NOISE_QUANTILE)) if level else 0
    floor = np.clip(noise * _ratio(NOISE_MARGIN_DB), level / _ratio(RANGE_DB), loud)
    leaking = rest > usual(rest) / _ratio(LOUD_DB)
    leak = float(np.median(own[leaking] / rest[leaking])) if leaking.any() else 0

    def stands_out(margin_db: float, leak_db: float) -> Frames:
        return own > rest * min(leak * _ratio(margin_db), _ratio(-leak_db))

    runs = spans((own > floor) & stands_out(SOUNDING_MARGIN_DB, SOUNDING_LEAK_DB))
    certain = (own > max(loud, audible)) & stands_out(CERTAIN_MARGIN_DB, CERTAIN_LEAK_DB)
    before, after = np.searchsorted(np.flatnonzero(certain), runs).T
    return smoothed(_filled(runs[after > before], len(own)))


def _filled(runs: NDArray[np.intp], frames: int) -> Frames:
    """The inverse of `spans`."""
    edges = np.zeros(frames + 1, bool)
    edges[runs] = True
    return np.logical_xor.accumulate(edges[:-1])


def _ratio(decibels: float) -> float:
    return float(10 ** (decibels / 10))
