"""Which microphones are on at each time, and what a set of them heard together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, held
from unmingle.base.recording import Recording, Samples
from unmingle.base.spans import Spans, duration, flags_of, spans_of
from unmingle.base.views import View
from unmingle.dsp.normalisation import Normalised
from unmingle.separation.separability import one_signal
from unmingle.sync.silences import find_silences
from unmingle.sync.snapshots import Microphones

_FEWEST_SECONDS = 0.25
"""Nothing can be learned from microphones that are on together for less."""


@dataclass(frozen=True)
class Gated(View):
    """Some channels of a stretch of a recording, all of them silent outside of some spans."""

    microphones: Microphones
    spans: Spans
    stretch: range

    @property
    def channels(self) -> int:
        return len(self.microphones)

    @property
    def length(self) -> int:
        return len(self.stretch)

    def read(self, start: int, stop: int) -> Samples:
        start, stop = self.stretch.start + start, self.stretch.start + stop
        samples = self.source.read(start, stop)[:, self.microphones]
        samples[~flags_of(self.spans, start, stop)] = 0
        return samples


@dataclass(frozen=True)
class Dropouts:
    """A recording, and for each of its channels the spans in which that one is off."""

    recording: Recording
    spans: Sequence[Spans]

    @classmethod
    def find(cls, recording: Recording, progress: Progress) -> Self:
        return cls(recording, find_silences(recording, progress))

    def __bool__(self) -> bool:
        return any(map(len, self.spans))

    def widened(self, samples: int) -> "Dropouts":
        wider = [each + np.array([-samples, samples]) for each in self.spans]
        return Dropouts(self.recording, [each.clip(0, self.recording.length) for each in wider])

    def configurations(self) -> Iterator[tuple[Microphones, Spans]]:
        """Each set of microphones that are ever the only ones on, and the spans when they are."""
        edges, on = self._stretches
        sets, which = np.unique(on, axis=0, return_inverse=True)
        for number, flags in enumerate(sets):
            yield tuple(np.flatnonzero(flags).tolist()), edges[spans_of(which.ravel() == number)]

    def common(self, microphones: Microphones) -> Spans:
        """When all of these are on."""
        edges, on = self._stretches
        return edges[spans_of(np.asarray(on[:, microphones].all(axis=1)))]

    def heard_by(self, microphones: Microphones, stretch: range | None = None) -> Recording:
        """These channels, in digital silence whenever one is off. No method learns from that."""
        if not self:
            return self.recording
        whole = range(self.recording.length)
        return Gated(self.recording, microphones, self.common(microphones), stretch or whole)

    def most_telling(self, progress: Progress) -> Microphones:
        """The microphones to learn from: all, unless leaving some out gains enough time.

        A set is worth the time for which it is on, times the logarithm of the number of different
        signals in it: one tells nothing, and each further one adds less. Raises InputError.
        """
        absences = [duration(each) for each in self.spans]
        if not self or min(absences) == self.recording.length:
            return tuple(range(self.recording.channels))
        by_absence = np.argsort(absences, kind="stable").tolist()
        sets = [tuple(sorted(by_absence[:count])) for count in range(len(absences), 1, -1)]
        times = {each: duration(self.common(each)) / self.recording.rate for each in sets}
        sets.sort(key=lambda each: -times[each] * np.log(len(each)))
        best, most = None, 0
        for each in sets:
            if times[each] >= _FEWEST_SECONDS and times[each] * np.log(len(each)) > most:
                audio = Normalised.measure(self.heard_by(each), held(progress, Stage.CHECKING, 1))
                worth = times[each] * np.log(audio.rank)
                if worth > most:
                    best, most = each, worth
        if best is None:
            raise one_signal()
        return best

    @cached_property
    def _stretches(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """The samples at which anything changes, and (stretches, channels): who is on between."""
        ends = [0, self.recording.length]
        edges = np.unique(np.concatenate([ends, *(each.ravel() for each in self.spans)]))
        return edges, ~np.stack([_within(each, edges[:-1]) for each in self.spans], axis=1)


def _within(spans: Spans, samples: NDArray[np.int64]) -> NDArray[np.bool_]:
    starts, stops = spans.T
    return np.searchsorted(starts, samples, "right") > np.searchsorted(stops, samples, "right")
