"""Runs the trained networks. training/network.py defines them."""

from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage
from unmingle.dsp.arrays import TINY, Images, power
from unmingle.dsp.inference import session
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.refiner.spec import MARGIN_POINTS, max_pieces_at_once, piece_count

Planes = NDArray[np.float32]
"""(sources, numbers a point, bins, frames)"""

FOLDER = Path(__file__).parent

_MULTIPLE = 8


def run(
    name: Literal["long", "short"], images: Images, features: Planes | None, progress: Progress
) -> Planes:
    """The network's outputs, from -1 to 1, for images whose frames come in eights."""
    bins, sources, channels, frames = images.shape
    scale = np.float32(1 / np.sqrt(power(images).sum(dtype=np.float64) / (bins * frames) + TINY))
    pieces = piece_count(bins * frames, sources)
    size, margin = _whole(frames / pieces), _whole(MARGIN_POINTS / bins)
    network = session(FOLDER / f"{name}.onnx")

    def run_piece(piece: slice) -> Planes:
        seen = slice(max(piece.start - margin, 0), piece.stop + margin)
        part = images[..., seen].transpose(1, 2, 0, 3)[None]
        inputs = {"real": part.real * scale, "imag": part.imag * scale}
        if features is not None:
            inputs["cues"] = features[None, ..., seen]
        out: Planes = network.run(None, inputs)[0][0]
        return out[..., piece.start - seen.start : piece.stop - seen.start]

    threads = min(thread_count(), max_pieces_at_once(bins * (size + 2 * margin), sources, channels))
    outputs = in_blocks(
        run_piece, frames, size, progress=progress, stage=Stage.REFINING, threads=threads
    )
    return np.concatenate(outputs, 3)


def _whole(frames: float) -> int:
    return int(np.ceil(frames / _MULTIPLE)) * _MULTIPLE
