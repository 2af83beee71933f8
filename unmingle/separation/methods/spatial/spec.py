"""The settings and the cost of `spatial`."""

from typing import TYPE_CHECKING, Any

from unmingle.schema.options import Options
from unmingle.separation.spec import Cost, HopMs, MethodSpec, WindowMs

if TYPE_CHECKING:
    from unmingle.separation.method import Method
    from unmingle.separation.plan import Plan


def component_count(rank: int, sources: int) -> int:
    """The full-rank model gains from two more components than sources, and little from others."""
    return min(rank, sources + 2, 8)


def max_moves(frames: int) -> int:
    """How many more positions than sources may be fitted. Few frames can't show a move."""
    return 3 if frames >= 400 else 0


class SpatialSpec(MethodSpec):
    full_rank = True

    window_ms: WindowMs = 256.0
    hop_ms: HopMs = 64.0

    def build(self) -> "Method":
        from unmingle.separation.methods.spatial.method import Spatial

        return Spatial()

    def cost(self, plan: "Plan") -> Cost:
        positions = plan.sources + max_moves(plan.fit_frames)
        components = component_count(plan.channels, plan.sources)
        # A block may show one more position.
        return Cost(
            plan.fit_bytes(positions, components), plan.block_bytes(positions + 1, components)
        )

    def resolved(self, options: Options, channels: int, seconds: float | None) -> dict[str, Any]:
        """A long window holds more of the echo, but leaves fewer frames to tell sources by."""
        stft = {"window_ms", "hop_ms"}
        if stft & self.model_fields_set:
            return super().resolved(options, channels, seconds)
        if seconds is None:
            return self.model_dump(exclude=stft, exclude_none=True)
        window_ms = 32.0 * min(max(round(8 * seconds**0.5 / options.count), 4), 8)
        return self.model_copy(update={"window_ms": window_ms}).resolved(options, channels, seconds)
