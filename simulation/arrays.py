"""The arrays of the simulator, and their axes."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
"""Of everything that isn't given another."""

Signals: TypeAlias = NDArray[np.floating]
"""Dry sources are (sources, samples), images (sources, samples, channels), and a mixture or a
noise (samples, channels)."""

Responses: TypeAlias = NDArray[np.floating]
"""(sources, taps, channels): room impulse responses."""

Points: TypeAlias = NDArray[np.float64]
"""(points, 3), in metres from a corner of the room."""
