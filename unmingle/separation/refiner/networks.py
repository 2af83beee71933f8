"""Runs the trained networks. training/network.py defines them."""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from unmingle.progress import Progress
from unmingle.separation.arrays import TINY, Images, power
from unmingle.separation.kernels.threads import in_blocks

Planes = NDArray[np.float32]
"""(sources, numbers a point, bins, frames)"""

FOLDER = Path(__file__).parent

_PIECE_POINTS = 100_000
"""A network takes this many points of each source at once, which bounds its memory."""
_MARGIN_POINTS = 8192
"""It sees this many more on each side: about half a second."""
_MULTIPLE = 8


def run(
    name: Literal["long", "short"], images: Images, cues: Planes | None, progress: Progress
) -> Planes:
    """The network's outputs, from -1 to 1, for images whose frames come in eights."""
    bins, _, _, frames = images.shape
    scale = np.float32(1 / np.sqrt(power(images).sum(dtype=np.float64) / (bins * frames) + TINY))
    pieces = -(-bins * frames // (2 * _PIECE_POINTS)) * 2
    size, margin = _whole(frames / pieces), _whole(_MARGIN_POINTS / bins)
    network = session(name)

    def run_piece(piece: slice) -> Planes:
        seen = slice(max(piece.start - margin, 0), piece.stop + margin)
        part = images[..., seen].transpose(1, 2, 0, 3)[None]
        inputs = {"real": part.real * scale, "imag": part.imag * scale}
        if cues is not None:
            inputs["cues"] = cues[None, ..., seen]
        out: Planes = network.run(None, inputs)[0][0]
        return out[..., piece.start - seen.start : piece.stop - seen.start]

    return np.concatenate(
        in_blocks(run_piece, frames, size, progress=progress, stage="refining"), 3
    )


@cache
def session(name: str) -> onnxruntime.InferenceSession:
    """On one thread: pieces run side by side instead, so the thread count changes no sample."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan's memory for every size of piece.
    return onnxruntime.InferenceSession(FOLDER / f"{name}.onnx", options, ["CPUExecutionProvider"])


def _whole(frames: float) -> int:
    return int(np.ceil(frames / _MULTIPLE)) * _MULTIPLE
