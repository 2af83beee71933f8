"""How one timeline runs against another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    """What happens at sample `n` of some timeline is at `offset + (1 + drift) * n` of this one."""

    offset: float = 0
    drift: float = 0

    @property
    def whole(self) -> bool:
        """Whether it is a shift by whole samples."""
        return self.drift == 0 and self.offset % 1 == 0

    def at(self, sample: float) -> float:
        return self.offset + (1 + self.drift) * sample

    def inverse(self) -> "Clock":
        return Clock(-self.offset / (1 + self.drift), -self.drift / (1 + self.drift))

    def after(self, first: "Clock") -> "Clock":
        """The clock that goes through `first`, and then through this one."""
        return Clock(self.at(first.offset), self.drift + first.drift + self.drift * first.drift)
