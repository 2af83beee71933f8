"""A file as it was given, what its header says, and what decoding finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO

from unmingle.audio.streams import STRAY_BYTES, Span
from unmingle.base.errors import Notice


@dataclass(frozen=True)
class AudioFile:
    """A seekable binary stream. The name is the user's label: never a path, nor a format's sign."""

    name: str
    stream: BinaryIO


@dataclass(frozen=True)
class Header:
    """What is known of some audio before its samples are read."""

    name: str
    rate: int
    channels: int
    length: int
    """Samples in each channel."""
    exact: bool = True
    """If not, the length is what is known so far, and only decoding will tell the true one."""
    lossy: bool = False
    warnings: tuple[Notice, ...] = ()


@dataclass
class Report:
    """What decoding finds, for the warnings."""

    tick: Callable[[float], None] = lambda _: None
    """Told the seconds covered by work that yields no sound. Raising from it stops that work."""
    start: float = 0
    """Where the part that is being read begins on the file's timeline, in seconds."""
    gaps: dict[float, float] = field(default_factory=dict)
    """The seconds that are missing, by where. 0 if the file doesn't say how many."""
    changes: list[float] = field(default_factory=list)
    """Where the rate or the number of channels changes."""
    lossy: bool = False
    warnings: list[Notice] = field(default_factory=list)

    def lose(self, at: float, seconds: float = 0) -> None:
        self.gaps[self.start + at] = max(seconds, self.gaps.get(self.start + at, 0))

    def leave_out(self, name: str, span: Span) -> None:
        """Note bytes that hold no sound that can be decoded."""
        if span.size > STRAY_BYTES and span.filled():
            detail = f"{name} holds {span.size} bytes that can't be decoded. They were left out."
            self.warnings.append(Notice("gaps_in_input", detail))

    def notices(self, name: str) -> tuple[Notice, ...]:
        notices = list(dict.fromkeys(self.warnings))
        if self.gaps:
            known = f", {total:.2f} s of it" if (total := sum(self.gaps.values())) >= 0.005 else ""
            detail = (
                f"From {max(min(self.gaps), 0):.2f} s, {name} has missing or damaged sound{known}. "
                "Silence holds its place where more follows."
            )
            notices.append(Notice("gaps_in_input", detail))
        if self.changes:
            detail = (
                f"At {self.changes[0]:.2f} s, {name} changes its rate or its number of channels. "
                "It was read at the highest rate, with silence for the channels that it lacks."
            )
            notices.append(Notice("format_changes", detail))
        return tuple(notices)
