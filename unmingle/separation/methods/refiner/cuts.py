"""Which pieces of a block the passes see: those in which they can gain more than they cost."""

from collections.abc import Iterator
from operator import itemgetter, lt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY, Images, power
from unmingle.dsp.kernels.lanes import WIDTH

_MARGIN = 1
"""So many frames around those in which tracks compete are refined too."""
_OVERHEAD = 0.7
"""What a piece costs beside the networks, in talkers."""
_WORTH = 12
"""A frame with the block's mean error is worth so many runs of one talker's frame."""
_BINS_APART = 8


class Cut(NamedTuple):
    seen: slice
    """The frames of a piece, in whole lanes."""
    kept: slice
    """Those of them that have their context."""

    @property
    def length(self) -> int:
        return int(self.seen.stop - self.seen.start)


def stakes(images: Images, first_talker: int) -> NDArray[np.float32]:
    """(frames,): the talkers' errors, each over their own mean, as a Wiener filter expects them."""
    powers = power(images[::_BINS_APART]).sum(axis=2)
    shares = powers / (powers.sum(axis=1, keepdims=True) + np.float32(TINY))
    errors = np.einsum("fnt,fnt->nt", powers, 1 - shares)[first_talker:]
    return np.asarray((errors / (errors.mean(axis=1, keepdims=True) + TINY)).mean(axis=0))


def cover(
    heard: Flags, stakes: NDArray[np.float32], first_talker: int, size: int, context: int
) -> list[Cut]:
    """The cuts that cost least, with the stakes of the frames that they leave, the longest first.

    `heard` is (tracks, frames), and no piece has more than `size` frames. Only where two tracks are
    heard is anything at stake.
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
            (later, cuts), best = onwards[start], min(candidates(start), key=cost)
            left = later + _WORTH * float(stakes[start]), cuts
            taken = cost(best), [best, *onwards[best.kept.stop][1]]
            onwards[start] = min(left, taken, key=itemgetter(0))
    return sorted(onwards[0][1], key=lambda cut: -cut.length)
