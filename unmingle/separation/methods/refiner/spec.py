"""The settings and the cost of `refined`, and the pieces into which its networks cut a block."""

from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

from unmingle.base.errors import InputError
from unmingle.schema.options import Options
from unmingle.separation.methods.spatial.spec import SpatialSpec, component_count
from unmingle.separation.spec import Cost, Sound

if TYPE_CHECKING:
    from unmingle.separation.method import Method
    from unmingle.separation.plan import Plan

TOP_HZ = 4000
"""The networks work below this."""
_PIECE_POINTS = 100_000
"""A network takes this many points of each source at once, or fewer if there are over four."""
MARGIN_POINTS = 8192
"""It sees this many more on each side: about half a second."""
_NETWORK_BYTES = 640 * 2**20
"""More than two pieces run side by side only within this."""


class RefinedSpec(SpatialSpec):
    def build(self) -> "Method":
        from unmingle.separation.methods.refiner.refiner import refine
        from unmingle.separation.methods.spatial.method import Spatial

        return Spatial(refiner=refine)

    def cost(self, plan: "Plan") -> Cost:
        """The band's images are copied, and the networks keep their memory for the next pieces."""
        cost = super().cost(plan)
        tracks, band = plan.sources + 1, 2 * TOP_HZ / plan.rate
        copies = tracks * min(band, 1) * (1.75 + 2.1 / plan.channels)
        components = component_count(plan.channels, plan.sources)
        points = plan.block_frames * plan.bins * min(band, 1)
        seen = min(points / 2, _piece_points(tracks)) + 2 * MARGIN_POINTS
        piece = piece_bytes(seen, tracks, plan.channels)
        pieces = min(plan.threads, piece_count(points, tracks))
        return replace(
            cost,
            block_bytes=max(cost.block_bytes, plan.block_bytes(tracks, components, copies)),
            kept_bytes=cost.kept_bytes + min(pieces * piece, max(_NETWORK_BYTES, 2 * piece)),
        )

    def resolved(self, options: Options, channels: int, sound: Sound | None) -> dict[str, Any]:
        """Refuses an STFT that is far from those that the networks were trained on."""
        quarter = "hop_ms" not in self.model_fields_set or self.hop_ms == self.window_ms / 4
        if not (128 <= self.window_ms <= 320 and quarter):
            raise InputError(
                "invalid_option",
                "window_ms: refined takes 128 to 320 ms, and a hop of a quarter of that. "
                "For others, use spatial.",
            )
        return super().resolved(options, channels, sound)


def piece_count(points: float, sources: int) -> int:
    """An even number, so that two threads end together."""
    return 2 * ceil(points / (2 * _piece_points(sources)))


def _piece_points(sources: int) -> float:
    return _PIECE_POINTS * min(4 / sources, 1)


def piece_bytes(points: float, sources: int, channels: int) -> float:
    """A network's layers, and the products of the channels from which its inputs are summed."""
    return points * sources * (320 + 20 * channels)


def max_pieces_at_once(points: int, sources: int, channels: int) -> int:
    """A fifth of the memory is left for what each thread's allocator keeps."""
    return max(2, int(0.8 * _NETWORK_BYTES / piece_bytes(points, sources, channels)))
