"""Which two microphones each track is heard at."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

from unmingle.base.recording import Recording, Samples, read_padded
from unmingle.base.views import Stack
from unmingle.schema.metrics import Metrics
from unmingle.sync.synchronisation import Synchronisation


@dataclass(frozen=True)
class StereoPair:
    """Two channels of a recording, from 0, or one of them twice."""

    recording: Recording
    channels: tuple[int, int]

    @classmethod
    def synchronised(
        cls, image: Recording, channels: tuple[int, int], synchronisation: Synchronisation
    ) -> Self:
        """On the common timeline: that of who spoke when, on which no recorder echoes another."""
        if not synchronisation.moves:
            return cls(image, channels)
        moved = [synchronisation.channel(image, each) for each in dict.fromkeys(channels)]
        return cls(Stack(moved), (0, len(moved) - 1))

    def read(self, start: int, stop: int) -> Samples:
        """As (2, samples), with silence outside the recording."""
        return read_padded(self.recording, start, stop).T[list(self.channels)]


def choose_stereo_pairs(metrics: Metrics) -> list[tuple[int, int]]:
    """For the mixture, then each track: the delivered microphone, or the outer two that hear it."""
    tracks = metrics.tracks
    kept = [track.microphone - 1 for track in tracks if track.microphone]
    if len(set(kept)) == 1:
        return [(kept[0], kept[0])] * (1 + len(tracks))
    heard = [
        [channel for channel, delay in enumerate(each.delays_ms) if delay is not None]
        for each in metrics.sources
    ]
    live = sorted(chain(*heard)) or [0]
    heard += [[]] * (len(tracks) - len(heard))
    chosen = [live, *([[channel] for channel in kept] or [each or live for each in heard])]
    return [(channels[0], channels[-1]) for channels in chosen]
