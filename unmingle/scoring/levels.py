"""How loud each source is and how much of the time it sounds. Needs no reference."""

import numpy as np
from numpy.typing import NDArray

from unmingle.recording import Samples

FRAME_SECONDS = 0.032
FLOOR_DB = -300.0
"""The level reported for silence."""
ACTIVE_RANGE_DB = 25.0
"""A source sounds in the frames that come within this of its usual level."""
LEAKAGE_DB = 10.0
"""What is this far below another source in the same frame is taken to have leaked from it."""
AUDIBLE_RANGE_DB = 50.0
"""No source sounds in frames that are this far below the loudest one's usual level."""


class LevelMeter:
    """Measures images as their blocks go by. It keeps one number for each source and frame."""

    def __init__(self, sources: int, rate: int, channels: int) -> None:
        self._frame = max(1, round(FRAME_SECONDS * rate))
        self._pending: Samples = np.empty((sources, 0, channels), np.float32)
        self._energies = np.zeros(sources)
        self._variances: list[NDArray[np.float64]] = []

    def add(self, block: Samples) -> None:
        """Take in the next (sources, samples, channels)."""
        samples = np.concatenate([self._pending, block], axis=1)
        whole = samples.shape[1] - samples.shape[1] % self._frame
        self._pending = samples[:, whole:].copy()
        frames = np.ascontiguousarray(samples[:, :whole].transpose(0, 2, 1), np.float64)
        frames = frames.reshape(*frames.shape[:2], whole // self._frame, self._frame)
        energies = np.einsum("scft,scft->sf", frames, frames)
        offsets = np.square(frames.sum(axis=3)).sum(axis=1) / self._frame
        self._energies += energies.sum(axis=1)
        self._variances.append(np.maximum(energies - offsets, 0))

    def levels_db(self) -> NDArray[np.float64]:
        """Each source's RMS level over all channels, in dB relative to full scale."""
        _, pending, channels = self._pending.shape
        length = self._frame * sum(each.shape[1] for each in self._variances) + pending
        energies = self._energies + np.square(self._pending, dtype=np.float64).sum(axis=(1, 2))
        powers = np.maximum(energies / (length * channels), 10 ** (FLOOR_DB / 10))
        levels: NDArray[np.float64] = 10 * np.log10(powers)
        return levels

    def active_shares(self) -> NDArray[np.float64]:
        """The share of the frames in which each source sounds. A constant offset is no sound."""
        variances = np.concatenate(self._variances, axis=1)
        usual = np.array([_usual(each) for each in variances])
        thresholds = np.maximum(
            usual * 10 ** (-ACTIVE_RANGE_DB / 10), usual.max() * 10 ** (-AUDIBLE_RANGE_DB / 10)
        )
        leakage = variances.max(axis=0) * 10 ** (-LEAKAGE_DB / 10)
        active = variances > np.maximum(thresholds[:, None], leakage)
        shares: NDArray[np.float64] = active.mean(axis=1)
        return shares


def _usual(energies: NDArray[np.float64]) -> float:
    """The frame energy that has half of the total above it, which no silence can move."""
    ascending = np.sort(energies)
    totals = np.cumsum(ascending)
    return float(ascending[np.searchsorted(totals, totals[-1] / 2)])
