"""Which two microphones each track is heard at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from unmingle.audio.tracks import Stack
from unmingle.base.recording import Recording, Samples
from unmingle.schema.metrics import SourceFacts
from unmingle.sync.synchronisation import Lineup


@dataclass(frozen=True)
class Stereo:
    """Two channels of a recording, from 0, or one of them twice."""

    recording: Recording
    ears: tuple[int, int]

    @classmethod
    def lined_up(cls, image: Recording, ears: tuple[int, int], lineup: Lineup) -> Self:
        """On the common timeline: that of who spoke when, on which no recorder echoes another."""
        if not lineup.moves:
            return cls(image, ears)
        channels = [lineup.channel(image, ear) for ear in dict.fromkeys(ears)]
        return cls(Stack(channels), (0, len(channels) - 1))

    def read(self, start: int, stop: int) -> Samples:
        """As (2, samples), with silence outside the recording."""
        first, last = max(start, 0), min(stop, self.recording.length)
        block = self.recording.read(first, last)
        samples = np.zeros((2, stop - start), np.float32)
        for ear, channel in zip(samples, self.ears, strict=True):
            ear[first - start : last - start] = block[:, channel]
        return samples


def choose_ears(sources: Sequence[SourceFacts]) -> list[tuple[int, int]]:
    """For the mixture, then each source: the delivered microphone, or else the outer two."""
    kept = [source.microphone - 1 for source in sources if source.microphone]
    if len(set(kept)) == 1:
        return [(kept[0], kept[0])] * (1 + len(sources))
    live = [channel for channel, delay in enumerate(sources[0].delays_ms) if delay is not None]
    live = live or [0]
    outer = live[0], live[-1]
    return [outer, *([(channel, channel) for channel in kept] or [outer] * len(sources))]
