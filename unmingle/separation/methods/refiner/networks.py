"""Runs the trained networks. training/network.py defines them."""

from math import ceil
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage
from unmingle.base.spans import Flags, merged, spans_of
from unmingle.dsp.arrays import TINY, Images
from unmingle.dsp.inference import session
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.refiner.spec import MARGIN_POINTS, max_pieces_at_once, piece_count

Planes = NDArray[np.float32]
"""(sources, numbers a point, bins, frames)"""

FOLDER = Path(__file__).parent

_MULTIPLE = 8
_RIVAL = 0.02
"""An image counts in a frame if it has this share of the loudest one's energy nearby."""
_OUTPUTS = {"long": 1, "short": 4}


def run(
    name: Literal["long", "short"], images: Images, features: Planes | None, progress: Progress
) -> Planes:
    """The network's outputs, from -1 to 1, for images whose frames come in eights.

    They are 0 where an image is silent. Only images that have a rival are looked at: most of a
    conversation is one talker.
    """
    bins, sources, channels, frames = images.shape
    energies = np.einsum("fnmt,fnmt->nt", *[images.view(np.float32)] * 2)
    energies = energies.reshape(sources, frames, 2).sum(axis=2, dtype=np.float64)
    scale = np.float32(1 / np.sqrt(energies.sum() / (bins * frames) + TINY))
    margin, network = _whole(MARGIN_POINTS / bins), session(FOLDER / f"{name}.onnx")
    heard = energies > _RIVAL * ndimage.maximum_filter1d(energies.max(axis=0), 2 * margin + 1)
    size = _whole(frames / piece_count(bins * frames, sources))
    pieces = _pieces(heard.sum(axis=0) > 1, size, margin)
    out = np.zeros((sources, _OUTPUTS[name], bins, frames), np.float32)

    def run_piece(number: slice) -> None:
        piece = pieces[number.start]
        seen = slice(max(piece.start - margin, 0), piece.stop + margin)
        kept = np.flatnonzero(heard[:, piece].any(axis=1))
        part = images[..., seen][:, kept].transpose(1, 2, 0, 3)[None]
        inputs = {"real": part.real * scale, "imag": part.imag * scale}
        if features is not None:
            inputs["cues"] = features[None, kept, ..., seen]
        outputs = network.run(None, inputs)[0][0][..., piece.start - seen.start :]
        sounding = energies[kept, None, None, piece] > 0
        out[kept, ..., piece] = outputs[..., : piece.stop - piece.start] * sounding

    threads = min(thread_count(), max_pieces_at_once(bins * (size + 2 * margin), sources, channels))
    in_blocks(run_piece, len(pieces), 1, progress=progress, stage=Stage.REFINING, threads=threads)
    return out


def _pieces(contested: Flags, size: int, margin: int) -> list[slice]:
    """Cover these frames in whole eights. Two are joined if their margins would cost more."""
    spans = spans_of(np.asarray(contested.reshape(-1, _MULTIPLE).any(axis=1))) * _MULTIPLE
    pieces = []
    after = np.array([0, margin])
    for start, stop in merged(spans + after) - after if len(spans) else ():
        step = _whole((stop - start) / ceil((stop - start) / size))
        pieces += [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
    return pieces


def _whole(frames: float) -> int:
    return int(np.ceil(frames / _MULTIPLE)) * _MULTIPLE
