"""Neighbouring channels that share a timeline: most often those of a whole file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from unmingle.base.recording import Recording
from unmingle.base.views import Channels
from unmingle.dsp.clock import Clock
from unmingle.dsp.resampling import Resampled
from unmingle.schema.metrics import Interval
from unmingle.sync.gaps import Gaps


@dataclass(frozen=True)
class Part:
    recording: Recording
    clock: Clock = field(default_factory=Clock)
    """From the common timeline to its own, with the gaps filled."""
    gaps: Gaps = field(default_factory=Gaps)

    @property
    def moves(self) -> bool:
        return self.clock != Clock() or bool(self.gaps)

    @property
    def recorded(self) -> list[Interval]:
        """The stretches of the common timeline that it holds."""
        edges = [0, *self.gaps.spans.ravel().tolist(), self._filled_length]
        seconds = [self.clock.inverse().at(each) / self.recording.rate for each in edges]
        return [Interval(start=a, end=b) for a, b in zip(seconds[::2], seconds[1::2], strict=True)]

    def common_sample(self, own: int) -> float:
        return self.clock.inverse().at(self.gaps.filled_sample(min(own, self.recording.length)))

    def to_common(self, own: Recording, length: int) -> Recording:
        """Of any recording on its timeline."""
        return Resampled(self.gaps.fill(own), self.clock, length)

    def from_common(self, common: Recording) -> Recording:
        return self.gaps.cut(Resampled(common, self.clock.inverse(), self._filled_length))

    def of_channels(self, channels: Sequence[int], clock: Clock, gaps: Gaps) -> "Part":
        """Some of them, with a further clock and gaps against the filled whole."""
        return Part(Channels(self.recording, channels), clock.after(self.clock), self.gaps + gaps)

    @property
    def _filled_length(self) -> int:
        return self.gaps.filled_sample(self.recording.length)
