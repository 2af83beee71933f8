"""Which microphones each track is heard at."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from unmingle.base.recording import Recording, Samples, read_padded
from unmingle.base.views import Stack
from unmingle.schema.metrics import Metrics
from unmingle.sync.synchronisation import Synchronisation

_SMALL_ARRAY_MS = 1.0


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
    """For the mixture, then each track: the delivered microphone, if there is one.

    Otherwise a pair or a small array is heard at its outer two, in stereo. Among microphones
    that are far apart, each source is heard at its nearest, and the mixture at all of those.
    """
    sources, tracks = metrics.sources, metrics.tracks
    kept = {track.microphone - 1 for track in tracks if track.microphone}
    if len(kept) == 1:
        return [(*kept,)] * (1 + len(tracks))
    heard = [[n for n, delay in enumerate(each.delays_ms) if delay is not None] for each in sources]
    delays = [abs(delay) for each in sources for delay in each.delays_ms if delay is not None]
    is_small = not metrics.clocks and max(delays, default=0) < _SMALL_ARRAY_MS
    in_stereo = is_small or len(set(chain(*heard))) <= 2
    outer = [(*each[:1], *each[-1:]) for each in heard]
    microphones = (each.microphone or each.nearest_microphone or 1 for each in sources)
    nearest = [(n - 1,) if each else () for n, each in zip(microphones, heard, strict=True)]
    mixture = tuple(sorted(set(chain(*(outer if in_stereo else nearest))))) or (0,)
    own = outer if in_stereo and not kept else nearest
    return [mixture, *(each or mixture for each in own), *[mixture] * (len(tracks) - len(own))]
