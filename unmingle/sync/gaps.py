"""The samples that a recorder dropped, and views that put silence in their place or take it out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Recording, Samples
from unmingle.base.spans import Spans, flags_of
from unmingle.base.views import View


@dataclass(frozen=True)
class Gaps:
    """A recording is "filled" once each gap holds silence."""

    drops: tuple[tuple[int, int], ...] = ()
    """In order: before which of its own samples some are missing, and how many."""

    def __bool__(self) -> bool:
        return bool(self.drops)

    @property
    def spans(self) -> Spans:
        """In the filled recording."""
        at, sizes = np.array(self.drops, np.int64).reshape(-1, 2).T
        stops = at + np.cumsum(sizes)
        return np.stack([stops - sizes, stops], axis=1)

    def __add__(self, further: "Gaps") -> "Gaps":
        """With those that the filled recording still has."""
        drops = ((self.own_sample(at), size) for at, size in further.drops)
        return Gaps(tuple(sorted([*self.drops, *drops])))

    def own_sample(self, filled: int) -> int:
        starts, stops = self.spans.T
        return filled - int((np.clip(filled, starts, stops) - starts).sum())

    def filled_sample(self, own: int) -> int:
        return own + sum(size for at, size in self.drops if at <= own)

    def fill(self, own: Recording) -> Recording:
        return _Filled(own, self, self.filled_sample(own.length)) if self else own

    def cut(self, filled: Recording) -> Recording:
        """Undoes `fill`."""
        return _Cut(filled, self, self.own_sample(filled.length)) if self else filled


@dataclass(frozen=True)
class _Gapped(View):
    gaps: Gaps
    length: int

    def _recorded(self, start: int, stop: int) -> NDArray[np.bool_]:
        return ~flags_of(self.gaps.spans, start, stop)


class _Filled(_Gapped):
    def read(self, start: int, stop: int) -> Samples:
        samples = np.zeros((stop - start, self.channels), np.float32)
        own = self.source.read(self.gaps.own_sample(start), self.gaps.own_sample(stop))
        samples[self._recorded(start, stop)] = own
        return samples


class _Cut(_Gapped):
    def read(self, start: int, stop: int) -> Samples:
        start, stop = self.gaps.filled_sample(start), self.gaps.filled_sample(stop)
        return self.source.read(start, stop)[self._recorded(start, stop)]
