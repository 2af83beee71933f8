"""Files on one common timeline, on which they are separated, and what is reported about that."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Self

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress
from unmingle.base.recording import Recording, Samples
from unmingle.base.views import Channels, Stack
from unmingle.dsp.clock import Clock
from unmingle.dsp.resampling import Resampled
from unmingle.schema.metrics import ClockFacts
from unmingle.sync.matching import FileClock, find_clocks
from unmingle.sync.offset import MAX_OFFSET_SECONDS
from unmingle.sync.restoring import on_own_timelines


@dataclass(frozen=True)
class Synchronisation:
    """The common timeline runs at the first file's pace, from the earliest start to the last end.

    Where all files share a clock it is their own, and every sample is left as it is.
    """

    files: Sequence[Recording]
    clocks: Sequence[Clock] = (Clock(),)
    """From the common timeline to each file's."""
    facts: list[ClockFacts] | None = None
    warnings: list[Notice] = field(default_factory=list)
    folder: Path | None = None
    """Where scratch files take space."""
    names: Sequence[str] = ()
    """Of the files, if there are several."""

    @classmethod
    def find(
        cls,
        files: Sequence[Recording],
        names: Sequence[str],
        folder: Path | None,
        progress: Progress,
    ) -> Self:
        if len(files) == 1:
            return cls(files)
        found = find_clocks(files, progress)
        earliest = Clock(math.floor(min(each.clock.inverse().offset for each in found)))
        clocks = [each.clock.after(earliest) for each in found]
        facts = _facts(found, files[0].rate)
        return cls(files, clocks, facts, _warnings(found, facts, names), folder, names)

    @property
    def moves(self) -> bool:
        return any(clock != Clock() for clock in self.clocks)

    @property
    def whole(self) -> Recording:
        """All channels side by side, on the common timeline."""
        return self._stacked(self.files)

    @property
    def labels(self) -> list[str]:
        """What a warning calls each channel."""
        names = [f" ({name})" for name in self.names] or [""] * len(self.files)
        pairs = zip(self.files, names, strict=True)
        each = [name for file, name in pairs for _ in range(file.channels)]
        return [f"Channel {number}{name}" for number, name in enumerate(each, 1)]

    def synchronised(self, image: Recording) -> Recording:
        """On the common timeline, from all channels side by side on their files' own."""
        if not self.moves:
            return image
        firsts = accumulate((file.channels for file in self.files), initial=0)
        pairs = zip(firsts, self.files, strict=False)
        return self._stacked([Channels(image, first, file.channels) for first, file in pairs])

    def channel(self, image: Recording, number: int) -> Recording:
        """One channel of `synchronised(image)`, from 0, without resampling the others."""
        pairs = zip(self.files, self.clocks, strict=True)
        clocks = [clock for file, clock in pairs for _ in range(file.channels)]
        return Resampled(Channels(image, number, 1), clocks[number], max(self._ends))

    def restored(self, blocks: Iterable[Samples]) -> Iterable[Samples]:
        """Blocks of images, from the common timeline to the files' own."""
        return (
            on_own_timelines(blocks, self.files, self.clocks, self.folder) if self.moves else blocks
        )

    def _stacked(self, parts: Sequence[Recording]) -> Recording:
        if self.moves:
            length = max(self._ends)
            parts = [Resampled(*pair, length) for pair in zip(parts, self.clocks, strict=True)]
        return Stack(parts) if len(parts) > 1 else parts[0]

    @property
    def _ends(self) -> list[int]:
        pairs = zip(self.files, self.clocks, strict=True)
        return [math.ceil(clock.inverse().at(file.length)) for file, clock in pairs]


def _facts(found: Sequence[FileClock], rate: int) -> list[ClockFacts]:
    return [
        ClockFacts(
            file=number,
            against=leader + 1,
            offset_ms=1000 * clock.inverse().offset / rate + 0.0,
            drift_ppm=1e6 * clock.drift,
        )
        for number, (clock, leader) in enumerate(found, 1)
    ]


def _warnings(
    found: Sequence[FileClock], facts: Sequence[ClockFacts], names: Sequence[str]
) -> list[Notice]:
    [(main, _)] = Counter(each.leader for each in found).most_common(1)
    warnings = []
    for number, ((clock, leader), fact, name) in enumerate(zip(found, facts, names, strict=True)):
        if clock != Clock():
            start = f"{abs(fact.offset_ms):.1f} ms {'after' if fact.offset_ms >= 0 else 'before'}"
            pace = f"{abs(fact.drift_ppm):.2f} ppm {'faster' if clock.drift > 0 else 'slower'}"
            detail = (
                f"{name} starts {start} {names[leader]}"
                + (f", and its clock runs {pace}. " if clock.drift else ". ")
                + "The files were lined up to be separated, and each channel of the results is on "
                "its own file's timeline."
            )
            warnings.append(Notice("unsynchronized_input", detail))
        elif number == leader != main:
            detail = (
                f"No sound of {name} was found in {names[main]}, so they were not lined up. Check "
                f"that they are of one event, begun within {MAX_OFFSET_SECONDS} s of each other."
            )
            warnings.append(Notice("unrelated_input", detail))
    return warnings
