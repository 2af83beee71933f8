"""From the chances that a source sounds in each frame to its turns."""

import numpy as np
from numpy.typing import NDArray

from unmingle.base.spans import Spans, spans_of
from unmingle.diagnostics.levels import FRAME_SECONDS

_PAUSE_SECONDS, _BLIP_SECONDS = 0.25, 0.15


def turn_frames(chances: NDArray[np.float32]) -> Spans:
    """Short pauses are bridged, and then blips are dropped."""
    starts, stops = spans_of(chances > 0.5).T
    pauses = np.flatnonzero((starts[1:] - stops[:-1]) * FRAME_SECONDS < _PAUSE_SECONDS)
    starts, stops = np.delete(starts, pauses + 1), np.delete(stops, pauses)
    lasting = (stops - starts) * FRAME_SECONDS >= _BLIP_SECONDS
    return np.stack([starts[lasting], stops[lasting]], axis=1)
