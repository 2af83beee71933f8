"""Files on one common timeline, on which they are separated, and what is reported about that."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Self

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress, Stage, held
from unmingle.base.recording import Recording, Samples
from unmingle.base.spans import Flags, Spans, duration
from unmingle.base.views import Channels, Stack
from unmingle.dsp.clock import Clock
from unmingle.schema.metrics import ClockFacts, Interval
from unmingle.sync.matching import BETWEEN_FILES, WITHIN_A_FILE, Timing, find_timings, liveliest
from unmingle.sync.offset import find_anchor
from unmingle.sync.parts import Part
from unmingle.sync.restoring import on_own_timelines
from unmingle.sync.snapshots import SECONDS, Microphones, Snapshots
from unmingle.sync.wording import (
    CHANNELS,
    FILES,
    channel_labels,
    dead_notice,
    dropout_notice,
    listed,
    moved_notices,
    unrelated_notices,
)

_SLACK_SECONDS = 0.2
"""A silence that starts as an empty stretch may take in so much faint sound beside it."""


@dataclass(frozen=True)
class Synchronisation:
    """The common timeline runs at the first file's pace, from the earliest start to the last end.

    Where all channels share a clock it is their own, and every sample is left as it is.
    """

    parts: Sequence[Part]
    labels: Sequence[str]
    """What a warning calls each channel."""
    facts: list[ClockFacts] | None = None
    warnings: list[Notice] = field(default_factory=list)
    folder: Path | None = None
    """Where scratch files take space."""

    @classmethod
    def as_it_is(cls, recording: Recording) -> Self:
        return cls([Part(recording)], channel_labels([recording], [""]))

    @classmethod
    def find(
        cls,
        files: Sequence[Recording],
        names: Sequence[str],
        folder: Path | None,
        progress: Progress,
    ) -> Self:
        """The files are lined up with each other, and then each one's channels among themselves."""
        timings, groups = _between(files, progress)
        wholes = [
            Part(file, each.clock, each.gaps) for file, each in zip(files, timings, strict=True)
        ]
        labels, rate = channel_labels(files, names), files[0].rate
        warnings = [
            *moved_notices(timings, names, rate, FILES),
            *unrelated_notices(timings, files, names),
        ]

        parts: list[Part] = []
        for whole, own in zip(wholes, groups, strict=True):
            first = sum(part.recording.channels for part in parts)
            more, notices = _within(whole, own, labels[first:], progress)
            parts, warnings = parts + more, warnings + notices
        earliest = Clock(math.floor(min(part.common_sample(0) for part in parts)))
        parts, wholes = (
            [replace(p, clock=p.clock.after(earliest)) for p in ps] for ps in (parts, wholes)
        )
        moves = any(part.moves for part in parts)
        facts = _facts(timings, wholes, moves) if moves or len(files) > 1 else None
        return cls(parts, labels, facts, warnings, folder)

    @property
    def moves(self) -> bool:
        return any(part.moves for part in self.parts)

    @property
    def whole(self) -> Recording:
        """All channels side by side, on the common timeline."""
        return self._stacked([part.recording for part in self.parts])

    @property
    def own(self) -> Recording:
        """The same with each on its own timeline."""
        return Stack([part.recording for part in self.parts])

    def synchronised(self, image: Recording) -> Recording:
        """On the common timeline, from all channels side by side on their own."""
        if not self.moves:
            return image
        edges = accumulate((part.recording.channels for part in self.parts), initial=0)
        return self._stacked([Channels(image, range(*each)) for each in pairwise(edges)])

    def channel(self, image: Recording, number: int) -> Recording:
        """One channel of `synchronised(image)`, from 0, without resampling the others."""
        return self._part(number).to_common(Channels(image, [number]), self._length)

    def dropout_warnings(self, off: Mapping[int, Spans]) -> Iterator[Notice]:
        """Of channels of `whole`. A short time that lining up left empty is no fault of theirs."""
        if dead := [number for number, spans in off.items() if duration(spans) == self._length]:
            yield dead_notice([self.labels[number] for number in dead])
        for number in sorted(off.keys() - dead):
            spans, part = off[number], self._part(number)
            if len(spans := spans[~_left_empty(part, spans)] if self.moves else spans):
                yield dropout_notice(self.labels[number], spans, part.recording.rate)

    def while_recording(self, turns: Sequence[Interval], channel: int) -> list[Interval]:
        """What lies between the start and the end of this channel's recorder."""
        recorded = self._part(channel).recorded
        cut = ((max(t.start, recorded[0].start), min(t.end, recorded[-1].end)) for t in turns)
        return [Interval(start=start, end=end) for start, end in cut if start < end]

    def restored(self, blocks: Iterable[Samples]) -> Iterable[Samples]:
        """Blocks of images, from the common timeline to the channels' own."""
        return on_own_timelines(blocks, self.parts, self.folder) if self.moves else blocks

    def _part(self, channel: int) -> Part:
        return [part for part in self.parts for _ in range(part.recording.channels)][channel]

    def _stacked(self, own: Sequence[Recording]) -> Recording:
        if self.moves:
            own = [p.to_common(each, self._length) for p, each in zip(self.parts, own, strict=True)]
        return Stack(own) if len(own) > 1 else own[0]

    @property
    def _length(self) -> int:
        return math.ceil(max(part.common_sample(part.recording.length) for part in self.parts))


def _left_empty(part: Part, spans: Spans) -> Flags:
    """Which spans of the common timeline it doesn't hold, and are no longer than a lag may be."""
    seconds = spans / part.recording.rate
    recorded = sum(np.diff(seconds.clip(each.start, each.end)) for each in part.recorded)
    empty = np.diff(seconds) - recorded
    brief = (empty > 0) & (empty <= WITHIN_A_FILE.reach.seconds)
    return np.asarray(brief & (recorded < _SLACK_SECONDS))[:, 0]


def _in_step(file: Recording) -> list[Microphones]:
    """The groups of channels that are so. The first stands for the file, and is of the largest."""
    if file.channels == 1 or file.length < SECONDS * file.rate:
        return [tuple(range(file.channels))]
    groups = Snapshots.of(file).in_step()
    most = max(map(len, groups))
    leader = liveliest(file, [n for each in groups if len(each) == most for n in each])
    return sorted(groups, key=lambda each: leader not in each)


def _mono(file: Recording, channels: Microphones) -> Recording:
    return Channels(file, [liveliest(file, channels)])


def _between(
    files: Sequence[Recording], progress: Progress
) -> tuple[list[Timing], list[list[Microphones]]]:
    """The files' timings, and each one's groups of channels, of which the first stands for it.

    That may hold a call or timecode. If no other file shares its sound, the next groups are tried.
    """
    groups = [_in_step(file) for file in files]
    monos = [_mono(file, each[0]) for file, each in zip(files, groups, strict=True)]
    timings = find_timings(monos, BETWEEN_FILES, progress)
    reach, trying = BETWEEN_FILES.reach, held(progress, Stage.SYNCHRONIZING, 1)
    for number, (file, own) in enumerate(zip(files, groups, strict=True)):
        others = [*monos[:number], *monos[number + 1 :]]
        alone = [each.leader for each in timings].count(timings[number].leader) == 1
        for group in own[1:] if others and alone else []:
            mono = _mono(file, group)
            if any(find_anchor(mono, other, reach, trying) for other in others):
                monos[number], groups[number] = mono, sorted(own, key=lambda each: each != group)
                timings = find_timings(monos, BETWEEN_FILES, trying)
                break
    return timings, groups


def _within(
    whole: Part, groups: Sequence[Microphones], labels: Sequence[str], progress: Progress
) -> tuple[list[Part], list[Notice]]:
    """A file's parts. A group that has no bleed even when it is lined up stays where it is."""
    if len(groups) == 1:
        return [whole], []
    file = whole.gaps.fill(whole.recording)
    monos = [_mono(file, each) for each in groups]
    timings = find_timings(monos, WITHIN_A_FILE, held(progress, Stage.SYNCHRONIZING, 1))
    moved = [Part(mono, each.clock, each.gaps) for mono, each in zip(monos, timings, strict=True)]
    if any(part.moves for part in moved):
        lined_up = Stack([part.to_common(part.recording, file.length) for part in moved])
        for first, *others in Snapshots.of(lined_up).bleeding(tuple(range(len(groups)))):
            timings[first] = timings[first] if others else Timing(Clock(), first)
    names = [listed([labels[channel] for channel in each]) for each in groups]
    if not (notices := list(moved_notices(timings, names, file.rate, CHANNELS))):
        return [whole], []
    timing_of = {n: each for group, each in zip(groups, timings, strict=True) for n in group}
    runs = groupby(range(file.channels), timing_of.get)
    return [whole.of_channels([*run], each.clock, each.gaps) for each, run in runs if each], notices


def _facts(timings: Sequence[Timing], files: Sequence[Part], moves: bool) -> list[ClockFacts]:
    return [
        ClockFacts(
            file=number,
            against=timing.leader + 1,
            offset_ms=1000 * timing.clock.inverse().offset / file.recording.rate + 0.0,
            drift_ppm=1e6 * timing.clock.drift,
            recorded=file.recorded if moves else None,
        )
        for number, (timing, file) in enumerate(zip(timings, files, strict=True), 1)
    ]
