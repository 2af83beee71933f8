"""How loud each source is, at each microphone and from frame to frame. Needs no reference."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Samples

FramePowers = NDArray[np.float64]
"""(sources, frames), summed over the channels. A constant offset is no sound."""

FRAME_SECONDS = 0.032
_KNOCK_FRAMES = 12
FLOOR_DB = -300.0
"""The level reported for silence."""
_SINGLE_RANGE = 1e9
"""Single precision holds the squares of samples whose peak is within this factor of 1."""


class ChannelLevels(NamedTuple):
    """One value for each channel of an image."""

    rms: NDArray[np.float64]
    """Of its sound, without any constant offset."""
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]


class LevelMeter:
    """Measures images as their blocks go by. It keeps one number for each source and frame."""

    def __init__(self, sources: int, rate: int, channels: int) -> None:
        self.frame = frame_size(rate)
        self.length = 0
        self._pending: Samples = np.empty((sources, channels, 0), np.float32)
        self._sound, self._offsets, self._lowest, self._highest = np.zeros((4, sources, channels))
        self._frames: list[NDArray[np.float64]] = []

    def add(self, block: Samples) -> FramePowers:
        """Take in the next (sources, samples, channels). Returns the frames that it completes."""
        self.length, known = self.length + block.shape[1], len(self._frames)
        head, rest = np.split(block.mT, [self.frame - self._pending.shape[2]], axis=2)
        self._pending = np.concatenate([self._pending, head], axis=2)
        if self._pending.shape[2] == self.frame:
            self._add_frames(self._pending[:, :, None])
            whole, tail = np.split(rest, [rest.shape[2] - rest.shape[2] % self.frame], axis=2)
            if whole.size:
                self._add_frames(whole.reshape(*whole.shape[:2], -1, self.frame))
            self._pending = tail.copy()
        return self.frame_powers(known)

    def finish(self) -> FramePowers:
        """Take in and return the last, short frame. Call it before reading the measures."""
        known = len(self._frames)
        if self._pending.size:
            self._add_frames(self._pending[:, :, None])
            self._pending = self._pending[..., :0]
        return self.frame_powers(known)

    def levels_db(self) -> NDArray[np.float64]:
        """Each source's RMS level over all channels, in dB relative to full scale."""
        powers = (self._sound + self._offsets).mean(axis=1) / self.length
        levels: NDArray[np.float64] = 10 * np.log10(np.maximum(powers, 10 ** (FLOOR_DB / 10)))
        return levels

    def channel_levels(self, source: int) -> ChannelLevels:
        rms = np.sqrt(self._sound[source] / self.length)
        return ChannelLevels(rms, self._lowest[source], self._highest[source])

    def frame_powers(self, skipped: int = 0) -> FramePowers:
        return np.hstack([self._sound[:, :0], *self._frames[skipped:]])

    def _add_frames(self, frames: NDArray[np.floating]) -> None:
        """Takes (sources, channels, frames, samples)."""
        lowest, highest = frames.min(axis=(2, 3)), frames.max(axis=(2, 3))
        np.minimum(self._lowest, lowest, out=self._lowest)
        np.maximum(self._highest, highest, out=self._highest)
        if not 1 / _SINGLE_RANGE < max(-lowest.min(), highest.max()) < _SINGLE_RANGE:
            frames = frames.astype(np.float64)
        size = frames.shape[3]
        means = np.einsum("scft->scf", frames) / size
        centred = frames - means[..., None]
        energies = np.vecdot(centred, centred).astype(np.float64)
        self._sound += energies.sum(axis=2)
        self._offsets += size * np.square(means, dtype=np.float64).sum(axis=2)
        self._frames.append(energies.sum(axis=1) / size)


def frame_size(rate: int) -> int:
    return round(FRAME_SECONDS * rate)


def usual(powers: FramePowers) -> float:
    """The frame power that has half of the total above it, which no silence can move.

    The loudest few frames count as the next one, so that no clap can either.
    """
    ascending = np.sort(powers)
    sounding = int(np.count_nonzero(ascending))
    ascending = ascending.clip(max=ascending[-1 - min(_KNOCK_FRAMES, sounding // 4)])
    totals = np.cumsum(ascending)
    return float(ascending[np.searchsorted(totals, totals[-1] / 2)])
