"""Which microphones each track is heard at."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from unmingle.base.recording import Recording, Samples, read_padded
from unmingle.base.views import Stack
from unmingle.schema.metrics import Metrics
from unmingle.sync.synchronisation import Synchronisation


@dataclass(frozen=True)
class StereoPair:
    """Channels of a recording, from 0: the left, any in the centre, and the right."""

    recording: Recording
    channels: Sequence[int]

    @classmethod
    def synchronised(
        cls, image: Recording, channels: Sequence[int], synchronisation: Synchronisation
    ) -> Self:
        """On the common timeline: that of who spoke when, on which no recorder echoes another."""
        if not synchronisation.moves:
            return cls(image, channels)
        moved = [synchronisation.channel(image, each) for each in dict.fromkeys(channels)]
        return cls(Stack(moved), range(len(moved)))

    def read(self, start: int, stop: int) -> Samples:
        """As (2, samples), with silence outside the recording."""
        rows = read_padded(self.recording, start, stop).T
        sides = rows[[self.channels[0], self.channels[-1]]]
        for channel in self.channels[1:-1]:
            sides += 0.5**0.5 * rows[channel]
        return sides


def choose_stereo_pairs(metrics: Metrics) -> list[tuple[int, ...]]:
    """For the mixture, then each track: the delivered microphone, or the outer two that hear it.

    The mixture has those of every source, so that one whom only a middle channel holds is heard.
    """
    tracks = metrics.tracks
    kept = [track.microphone - 1 for track in tracks if track.microphone]
    if len(set(kept)) == 1:
        return [(kept[0], kept[0])] * (1 + len(tracks))
    heard = [
        [channel for channel, delay in enumerate(each.delays_ms) if delay is not None]
        for each in metrics.sources
    ]
    outer = [(*each[:1], *each[-1:]) for each in heard] + [()] * (len(tracks) - len(heard))
    mixture = tuple(sorted(set(chain(*outer)))) or (0,)
    if kept:
        return [mixture, *((each, each) for each in kept)]
    return [mixture, *(each or mixture for each in outer)]
