"""The settings and the cost of `refined`, and the pieces into which its networks cut a block."""

from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

from unmingle.base.errors import InputError
from unmingle.schema.options import Options
from unmingle.separation.methods.refiner.manifest import Manifest
from unmingle.separation.methods.spatial.spec import SpatialSpec
from unmingle.separation.spec import Cost, Sound

if TYPE_CHECKING:
    from unmingle.separation.method import Method
    from unmingle.separation.plan import Plan

_LOADED_BYTES = 48 * 2**20
_PIECE_BYTES = 160 * 2**20
_NETWORK_BYTES = 640 * 2**20
"""No further piece starts beside those that take so much."""


class RefinedSpec(SpatialSpec):
    def build(self) -> "Method":
        from unmingle.separation.methods.refiner.refiner import Refiner
        from unmingle.separation.methods.spatial.method import Spatial

        return Spatial(refiner=Refiner())

    def cost(self, plan: "Plan") -> Cost:
        """The pieces are held before the block's images have a copy."""
        cost, manifest = super().cost(plan), Manifest.read()
        bins = round(manifest.top_hz * plan.window / plan.rate)
        sizes = bins, plan.sources + 1, plan.channels
        frames = piece_frames(*sizes, plan.block_frames)
        pieces = min(plan.threads, ceil(plan.block_frames / (frames - 2 * manifest.context_frames)))
        at_once = min(pieces, max_pieces_at_once(frames, *sizes))
        copy = plan.block_frames * (plan.sources + 1) * plan.channels * plan.spectrum_bytes
        block = cost.block_bytes + max(at_once * piece_bytes(frames, *sizes) - copy, 0)
        return replace(cost, block_bytes=block, kept_bytes=cost.kept_bytes + _LOADED_BYTES)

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


def piece_frames(bins: int, tracks: int, channels: int, block_frames: int) -> int:
    """The most that a piece has, in whole lanes. Even a short block has work for two threads."""
    lanes = int(_PIECE_BYTES / piece_bytes(16, bins, tracks, channels))
    return 16 * max(2, min(lanes, block_frames // 32 + 1))


def piece_bytes(frames: int, bins: int, tracks: int, channels: int) -> float:
    """A network's layers, the cues of a track's positions, and the copies of its images."""
    return frames * bins * tracks * (150 + 85 * channels)


def max_pieces_at_once(frames: int, bins: int, tracks: int, channels: int) -> int:
    return ceil(_NETWORK_BYTES / piece_bytes(frames, bins, tracks, channels))
