"""Decoded sound on its way to a scratch file, and changing its rate and size."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np

from unmingle.base.errors import InputError
from unmingle.base.recording import BLOCK, Recording, Samples, blocks

_MAX_RATIO = 48
"""A greater change of rate could turn one block into gigabytes."""


class Block(NamedTuple):
    rate: int
    samples: Samples

    def shape(self) -> tuple[int, int]:
        """The rate and the number of channels, both of which may change within a file."""
        return self.rate, self.samples.shape[1]


def conformed(sound: Iterable[Block], rate: int, channels: int) -> Iterator[Samples]:
    """At this rate, with silence for the channels that a block lacks."""
    for (old_rate, count), run in itertools.groupby(sound, Block.shape):
        parts = (block.samples for block in run)
        for part in parts if old_rate == rate else _resampled(parts, old_rate, rate):
            yield (
                part[:, :channels]
                if count >= channels
                else np.pad(part, [(0, 0), (0, channels - count)])
            )


def at_rate(recording: Recording, rate: int, length: int) -> Iterator[Samples]:
    """Its blocks, cut or padded to exactly so many samples."""
    own = (Block(recording.rate, samples) for samples, _ in blocks(recording))
    for samples in conformed(own, rate, recording.channels):
        yield samples[:length]
        length = max(length - len(samples), 0)
    if length:
        yield np.zeros((length, recording.channels), np.float32)


def _resampled(parts: Iterable[Samples], old_rate: int, rate: int) -> Iterator[Samples]:
    if rate > _MAX_RATIO * old_rate:
        detail = f"One file holds sound at both {old_rate} and {rate} Hz. Export it at one rate."
        raise InputError("unsupported_rate", detail)
    resampler = av.AudioResampler(rate=rate)
    for part in itertools.chain(parts, [None]):
        frame = None
        if part is not None:
            interleaved = np.ascontiguousarray(part).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", f"{part.shape[1]} channels")
            frame.rate = old_rate
        for each in resampler.resample(frame):
            yield np.asarray(each.to_ndarray(), np.float32).reshape(each.samples, -1)


def even(parts: Iterable[Samples]) -> Iterator[Samples]:
    """Blocks of one size but for the last, whatever the sizes of the parts."""
    pending: list[Samples] = []
    room = BLOCK
    for part in parts:
        while len(part) >= room:
            yield np.concatenate([*pending, part[:room]])
            pending, part, room = [], part[room:], BLOCK
        pending.append(part)
        room -= len(part)
    if room < BLOCK:
        yield np.concatenate(pending)
