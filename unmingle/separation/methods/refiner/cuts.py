"""Where a block is cut into pieces, so that the passes see as few talkers and frames as will do."""

from collections.abc import Iterator
from operator import lt
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.kernels.lanes import WIDTH

_MARGIN = 1
"""So many frames around those in which tracks compete are refined too."""
_OVERHEAD = 0.7
"""What a piece costs beside the networks, in talkers."""


class Cut(NamedTuple):
    seen: slice
    """The frames of a piece, in whole lanes."""
    kept: slice
    """Those of them that have their context."""

    @property
    def length(self) -> int:
        return int(self.seen.stop - self.seen.start)


def cover(heard: Flags, first_talker: int, size: int, context: int) -> list[Cut]:
    """The cheapest cuts that keep every frame in which two tracks are heard, the longest first.

    `heard` is (tracks, frames), and no piece has more than `size` frames.
    """
    frames = heard.shape[1]
    contested = ndimage.maximum_filter1d(heard.sum(axis=0) > 1, 2 * _MARGIN + 1)
    counts = np.pad(heard[first_talker:].cumsum(axis=1), [(0, 0), (1, 0)]).T.tolist()

    def candidates(start: int) -> Iterator[Cut]:
        for length in range(WIDTH, min(size, frames) + 1, WIDTH):
            stop = min(max(start - context, 0) + length, frames)
            yield Cut(slice(stop - length, stop), slice(start, stop - context * (stop < frames)))

    def cost(cut: Cut) -> float:
        seen = sum(map(lt, counts[cut.seen.start], counts[cut.seen.stop]))
        return float(cut.length * (seen + _OVERHEAD) + onwards[cut.kept.stop][0])

    onwards: list[tuple[float, list[Cut]]] = [(0, [])] * (frames + 1)
    for start in reversed(range(frames)):
        onwards[start] = onwards[start + 1]
        if contested[start]:
            best = min(candidates(start), key=cost)
            onwards[start] = cost(best), [best, *onwards[best.kept.stop][1]]
    return sorted(onwards[0][1], key=lambda cut: -cut.length)
