"""The clocks and the gaps of several mono recordings, found through their common sound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from unmingle.base.progress import Progress, Stage, part
from unmingle.base.recording import Recording
from unmingle.dsp.clock import Clock
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS
from unmingle.dsp.resampling import Resampled
from unmingle.sync.gaps import Gaps
from unmingle.sync.offset import Reach, find_anchor
from unmingle.sync.snapshots import ROOM_SECONDS
from unmingle.sync.sro import refine
from unmingle.sync.steps import find_steps

_GLANCES = 32
_GLANCE = 2**13
_STEADY = 1.3


class Offsets(NamedTuple):
    least: float
    """Up to so many seconds are left as the room's own delays."""
    reach: Reach


BETWEEN_FILES = Offsets(
    MAX_TDOA_SECONDS, Reach(90, (0, 150e-6, -150e-6, 300e-6, -300e-6, 450e-6, -450e-6))
)
WITHIN_A_FILE = Offsets(ROOM_SECONDS, Reach(3))


@dataclass(frozen=True)
class Timing:
    clock: Clock
    """From the samples of recording `leader` to this one's, with the gaps of both filled."""
    leader: int
    """The first of those that this one is tied to by common sound. Perhaps itself."""
    gaps: Gaps = field(default_factory=Gaps)

    def lacking(self, at: float, size: int, length: int) -> "Timing":
        """If so many samples are missing at this one of the leader's. `length` is its own."""
        own = round(self.clock.at(at))
        if own <= 0:
            return replace(self, clock=self.clock.after(Clock(-size)))
        within = own < self.gaps.filled_sample(length)
        return replace(self, gaps=self.gaps + Gaps(((own, size),))) if within else self


def find_timings(monos: Sequence[Recording], offsets: Offsets, progress: Progress) -> list[Timing]:
    """Tie each to the first, or else to any that is tied already, as along a row of tables."""
    found: dict[int, Timing] = {}

    def tie(number: int, known: int, group: Sequence[int], progress: Progress) -> bool:
        reference, other = found[known].gaps.fill(monos[known]), monos[number]
        if not (match := _match(reference, other, offsets, part(progress, 0, 3))):
            return False
        clock, anchor = match
        lined_up = Resampled(other, clock, math.ceil(clock.inverse().at(other.length)))
        steps = find_steps(reference, lined_up, anchor, part(progress, 1, 3))
        gaps = Gaps(tuple((round(clock.at(at + lag)), -n) for at, lag, n in steps if n < 0))
        # The reference lost the others, and so did all that have kept up with it.
        lost = [(found[known].clock.inverse().at(at), size) for at, _, size in steps if size > 0]
        for (at, size), each in product(reversed(lost), group):
            found[each] = found[each].lacking(at, size, monos[each].length)
        origin = found[group[0]].clock.inverse()
        found.update({n: replace(found[n], clock=found[n].clock.after(origin)) for n in group})
        if steps:
            filled = found[known].gaps.fill(monos[known]), gaps.fill(other)
            clock, _ = _match(*filled, offsets, part(progress, 2, 3)) or match
        found[number] = Timing(clock.after(found[known].clock), group[0], gaps)
        return True

    for leader in range(len(monos)):
        if leader in found:
            continue
        found[leader], group = Timing(Clock(), leader), [leader]
        for known in group:  # It grows meanwhile.
            for number in [each for each in range(len(monos)) if each not in found]:
                if tie(number, known, group, part(progress, len(found) - 1, len(monos) - 1)):
                    group.append(number)
    progress(Stage.SYNCHRONIZING, 1)
    return [found[number] for number in range(len(monos))]


def liveliest(recording: Recording, channels: Sequence[int]) -> int:
    """The one whose loud moments stand out most stands for these, since a downmix could cancel."""
    if len(channels) == 1:
        return channels[0]
    size = min(_GLANCE, recording.length)
    starts = np.linspace(0, recording.length - size, _GLANCES if size else 0).astype(int).tolist()
    powers = [recording.read(at, at + size)[:, channels].var(axis=0, dtype="f8") for at in starts]
    quiet, loud = np.quantile(powers or np.zeros((1, len(channels))), [0.1, 0.95], axis=0)
    return channels[int(np.argmax(np.maximum(loud - _STEADY * quiet, 1e-9 * loud)))]


def _match(
    reference: Recording, other: Recording, offsets: Offsets, progress: Progress
) -> tuple[Clock, int] | None:
    """The clock, and a sample at which it holds. It is exactly `Clock()` for one recorder's."""
    anchor = find_anchor(reference, other, offsets.reach, part(progress, 0, 2))
    if anchor is None:
        return None
    clock, spread = refine(reference, other, anchor, part(progress, 1, 2))
    if not clock.drift:
        in_step = abs(clock.offset) / reference.rate <= max(offsets.least, spread)
        clock = Clock(0 if in_step else round(clock.offset))
    return clock, anchor.sample
