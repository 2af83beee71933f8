"""The settings and the cost of `spatial`."""

from typing import TYPE_CHECKING, Any

from unmingle.schema.options import MAX_AT_ONCE, MAX_SOURCES, Options
from unmingle.separation.spec import Cost, HopMs, MethodSpec, Sound, WindowMs

if TYPE_CHECKING:
    from unmingle.separation.method import Method
    from unmingle.separation.plan import Plan


MOST_POSITIONS_AT_ONCE = MAX_SOURCES + 1
"""In one block: one for each talker that there can be, and one for a noise."""


def component_count(rank: int, sources: int) -> int:
    """The full-rank model gains from two more components than sources, and little from others."""
    return min(rank, sources + 2, 8)


class SpatialSpec(MethodSpec):
    full_rank = True
    most_sources = MAX_SOURCES

    window_ms: WindowMs = 256.0
    hop_ms: HopMs = 64.0

    def build(self) -> "Method":
        from unmingle.separation.methods.spatial.method import Spatial

        return Spatial()

    def cost(self, plan: "Plan") -> Cost:
        """A block is held as its classes' variances, and then as its tracks' images."""
        components = component_count(plan.channels, plan.sources)
        classes = 1 + min(MOST_POSITIONS_AT_ONCE, 4 * plan.sources, plan.length // plan.rate // 2)
        spectra = (plan.channels + components) * plan.spectrum_bytes
        adapting = plan.block_frames * (spectra + 4 * classes * plan.posterior_bytes)
        return Cost(
            plan.fit_bytes(min(plan.sources, MAX_AT_ONCE), components),
            max(adapting, plan.block_bytes(plan.sources + 1, components)),
            kept_bytes=3 * classes * plan.bins * components**2 * 8,
        )

    def resolved(self, options: Options, channels: int, sound: Sound | None) -> dict[str, Any]:
        """A long window holds more of the echo, but leaves fewer frames to tell sources by."""
        stft = {"window_ms", "hop_ms"}
        if stft & self.model_fields_set:
            return super().resolved(options, channels, sound)
        if sound is None:
            return self.model_dump(exclude=stft, exclude_none=True)
        rivals, longest = (min(options.count, 3), 10) if sound.in_turns else (options.count, 8)
        window_ms = 32.0 * min(max(round(8 * sound.seconds**0.5 / rivals), 4), longest)
        return self.model_copy(update={"window_ms": window_ms}).resolved(options, channels, sound)
