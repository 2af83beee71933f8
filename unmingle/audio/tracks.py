"""Recordings that are written and read a block at a time, on disk or in memory."""

import threading
from typing import BinaryIO, Protocol

import numpy as np

from unmingle.base.recording import Recording, Samples

_STORED = np.dtype("<f4")
_PIECE = 2**15
"""So many samples are interleaved at once, within the cache."""


class Track(Recording, Protocol):
    """A recording that grows."""

    def append(self, block: Samples) -> None:
        """Add (samples, channels) at the end."""


class FileTrack:
    """Interleaved 32-bit floats in a file, from its present position on. Threads may share it.

    The file is read and never mapped, as mapped pages would count as the process's memory.
    A stretch of silence is left as a hole, which takes no room on most file systems.
    """

    def __init__(self, file: BinaryIO, rate: int, channels: int) -> None:
        self.rate = rate
        self.channels = channels
        self.length = 0
        self._file = file
        self._origin = file.tell()
        self._lock = threading.Lock()

    def append(self, block: Samples) -> None:
        with self._lock:
            for start in range(0, len(block), _PIECE):
                piece = block[start : start + _PIECE]
                # Of silence, only the last sample is written. It extends the file.
                written = piece if piece[0].any() or piece.any() else piece[-1:]
                self._seek(self.length + len(piece) - len(written))
                self._file.write(_interleaved(written).data)
                self.length += len(piece)

    def read(self, start: int, stop: int) -> Samples:
        shape = (stop - start, self.channels)
        with self._lock:
            self._seek(start)
            content = self._file.read(shape[0] * shape[1] * _STORED.itemsize)
        return np.frombuffer(content, _STORED).reshape(shape).astype(np.float32)

    def _seek(self, sample: int) -> None:
        self._file.seek(self._origin + sample * self.channels * _STORED.itemsize)


def _interleaved(block: Samples) -> Samples:
    """NumPy copies along the target's last axis, which is slow when that holds a few channels."""
    if block.flags.c_contiguous:
        return block.astype(_STORED, copy=False)
    samples: Samples = np.empty(block.shape, _STORED)
    for channel in range(block.shape[1]):
        samples[:, channel] = block[:, channel]
    return samples


class MemoryTrack:
    """An array with room for `capacity` samples."""

    def __init__(self, rate: int, channels: int, capacity: int) -> None:
        self.rate = rate
        self.channels = channels
        self.length = 0
        self._samples = np.empty((capacity, channels), np.float32)

    def append(self, block: Samples) -> None:
        self._samples[self.length : self.length + len(block)] = block
        self.length += len(block)

    def read(self, start: int, stop: int) -> Samples:
        return self._samples[start:stop]
