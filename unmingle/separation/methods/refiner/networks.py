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
_OUTPUTS = {"long": 1, "short": 4}


def run(
    name: Literal["long", "short"], images: Images, features: Planes | None, progress: Progress
) -> Planes:
    """The network's outputs, from -1 to 1, for images whose frames come in eights.

    They are 0 where an image is silent, and a piece leaves out the images that are silent in it.
    """
    bins, sources, channels, frames = images.shape
    scale = np.float32(1 / np.sqrt(power(images).sum(dtype=np.float64) / (bins * frames) + TINY))
    sounding = np.asarray(images[::16].any(axis=(0, 2)))
    pieces = piece_count(bins * frames, sources)
    size, margin = _whole(frames / pieces), _whole(MARGIN_POINTS / bins)
    network = session(FOLDER / f"{name}.onnx")

    def run_piece(piece: slice) -> Planes:
        seen = slice(max(piece.start - margin, 0), piece.stop + margin)
        kept = np.flatnonzero(sounding[:, piece].any(axis=1))
        out = np.zeros((sources, _OUTPUTS[name], bins, sounding[:, piece].shape[1]), np.float32)
        if len(kept) > 1:
            part = images[..., seen][:, kept].transpose(1, 2, 0, 3)[None]
            inputs = {"real": part.real * scale, "imag": part.imag * scale}
            if features is not None:
                inputs["cues"] = features[None, kept, ..., seen]
            outputs = network.run(None, inputs)[0][0]
            out[kept] = outputs[..., piece.start - seen.start : piece.stop - seen.start]
            out *= sounding[:, None, None, piece]
        return out

    threads = min(thread_count(), max_pieces_at_once(bins * (size + 2 * margin), sources, channels))
    outputs = in_blocks(
        run_piece, frames, size, progress=progress, stage=Stage.REFINING, threads=threads
    )
    return np.concatenate(outputs, 3)


def _whole(frames: float) -> int:
    return int(np.ceil(frames / _MULTIPLE)) * _MULTIPLE
