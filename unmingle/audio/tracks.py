"""Recordings that are written and read a block at a time, on disk or in memory."""

import threading
from collections.abc import Iterator, Sequence
from typing import BinaryIO, Protocol

import numpy as np

from unmingle.base.recording import Recording, Samples

BLOCK = 2**16
"""Samples of each channel that are handled at once."""

_STORED = np.dtype("<f4")


class Track(Recording, Protocol):
    """A recording that grows."""

    def append(self, block: Samples) -> None:
        """Add (samples, channels) at the end."""


class FileTrack:
    """Interleaved 32-bit floats in a file, from its present position on. Threads may share it.

    The file is read and never mapped, as mapped pages would count as the process's memory.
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
            self._seek(self.length)
            self._file.write(_interleaved(block).data)
            self.length += len(block)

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


class Stack:
    """Recordings of one rate as one, their channels side by side. Short ones end in silence.

    It is as long as the longest, unless given a length.
    """

    def __init__(self, parts: Sequence[Recording], length: int | None = None) -> None:
        self.rate = parts[0].rate
        self.channels = sum(part.channels for part in parts)
        self.length = max(part.length for part in parts) if length is None else length
        self._parts = parts

    def read(self, start: int, stop: int) -> Samples:
        samples = np.zeros((stop - start, self.channels), np.float32)
        channel = 0
        for part in self._parts:
            block = part.read(min(start, part.length), min(stop, part.length))
            samples[: len(block), channel : channel + part.channels] = block
            channel += part.channels
        return samples


def fitted(recordings: Sequence[Recording], length: int) -> list[Recording]:
    """Each cut or padded to this length, from which a lossy codec's last frame leaves it."""
    return [each if each.length == length else Stack([each], length) for each in recordings]


def blocks(recording: Recording) -> Iterator[tuple[Samples, float]]:
    """Each block of a recording in turn, with the fraction read so far."""
    for start in range(0, recording.length, BLOCK):
        stop = min(start + BLOCK, recording.length)
        yield recording.read(start, stop), stop / recording.length
