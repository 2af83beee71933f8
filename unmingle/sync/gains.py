"""Whether one channel is another under a gain that drifts, as a compressor or a gain control gives.

Two microphones never have the same waveform in nearly every short frame. Panned talkers do if they
take turns, but then the ratio of the levels stands still. If they talk at once it moves, but by
less than the waveforms differ.
"""

import numpy as np
import scipy

from unmingle.base.recording import Samples
from unmingle.sync.snapshots import ROOM_SECONDS

_FRAME_SECONDS, _APART_FRAMES = 0.01, 5
_LOUD, _NEARLY_ALL = 10 ** (-20 / 10), 0.95
_UNLIKE = 10 ** (-15 / 20)
"""The share of a frame's amplitude that the other channel's may leave unexplained."""
_LEAST_NEPERS = 0.01


def gain_drifts(pair: Samples, rate: int) -> bool:
    """Of (samples, 2). A limiter's look-ahead may delay either."""
    first, second = np.diff(pair.T.astype(np.float64))  # Microphones differ most in the treble.
    reach, size = round(ROOM_SECONDS * rate), round(_FRAME_SECONDS * rate)
    first = first[reach:-reach]
    lag = np.abs(scipy.signal.correlate(second, first, "valid", "fft")).argmax()
    count = len(first) // size
    frames = np.reshape([first[: count * size], second[lag:][: count * size]], (2, count, size))
    powers = np.vecdot(frames, frames) + 1e-100
    loud = (powers > _LOUD * np.quantile(powers, _NEARLY_ALL, axis=1, keepdims=True)).any(axis=0)
    errors = np.sqrt(np.abs(1 - np.vecdot(*frames) ** 2 / powers.prod(axis=0)))
    error = np.quantile(errors[loud], _NEARLY_ALL)
    gains = np.log(powers[0] / powers[1])[loud] / 2
    changes = np.abs(gains[_APART_FRAMES:] - gains[:-_APART_FRAMES])
    return bool(error < _UNLIKE and np.mean(changes > max(error, _LEAST_NEPERS)) > 0.5)
