"""Recordings made of other recordings, with no copy of their samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from unmingle.base.recording import Recording, Samples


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
        rows = np.zeros((self.channels, stop - start), np.float32)
        first = 0
        for part in self._parts:
            if start < (last := min(stop, part.length)):
                rows[first : first + part.channels, : last - start] = part.read(start, last).T
            first += part.channels
        return rows.T


@dataclass(frozen=True)
class View:
    """Has the rate and the channels of its source, unless it says otherwise."""

    source: Recording

    @property
    def rate(self) -> int:
        return self.source.rate

    @property
    def channels(self) -> int:
        return self.source.channels


@dataclass(frozen=True)
class Channels(View):
    """Some channels of a recording."""

    numbers: Sequence[int]

    @property
    def channels(self) -> int:
        return len(self.numbers)

    @property
    def length(self) -> int:
        return self.source.length

    def read(self, start: int, stop: int) -> Samples:
        return self.source.read(start, stop).T[list(self.numbers)].T


@dataclass(frozen=True)
class Stretch(View):
    """So many samples of a recording, from its `origin` on."""

    origin: int
    length: int

    def read(self, start: int, stop: int) -> Samples:
        return self.source.read(self.origin + start, self.origin + stop)


@dataclass(frozen=True)
class Sum(View):
    """Recordings of its source's shape, added up at these gains. With none it is silent."""

    terms: Sequence[tuple[Recording, float]]

    @property
    def length(self) -> int:
        return self.source.length

    def read(self, start: int, stop: int) -> Samples:
        total = np.zeros((stop - start, self.channels), np.float32)
        for recording, gain in self.terms:
            total += np.float32(gain) * recording.read(start, stop)
        return total


class Joined:
    """Recordings of one rate and channel count, one after another."""

    def __init__(self, parts: Sequence[Recording]) -> None:
        self.rate, self.channels = parts[0].rate, parts[0].channels
        self.origins = list(accumulate((part.length for part in parts), initial=0))
        self.length = self.origins.pop()
        self._parts = parts

    def read(self, start: int, stop: int) -> Samples:
        samples = np.empty((stop - start, self.channels), np.float32)
        for part, origin in zip(self._parts, self.origins, strict=True):
            if (first := max(start, origin)) < (last := min(stop, origin + part.length)):
                samples[first - start : last - start] = part.read(first - origin, last - origin)
        return samples


def with_length(recordings: Sequence[Recording], length: int) -> list[Recording]:
    """Each cut or padded to this length, from which a lossy codec's last frame leaves it."""
    return [each if each.length == length else Stack([each], length) for each in recordings]
