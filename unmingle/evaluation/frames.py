"""Recordings as overlapping frames, a block of frames at a time, so that memory stays flat."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unmingle.base.errors import InputError
from unmingle.base.progress import Progress, Stage, unreported
from unmingle.base.recording import BLOCK, Recording, read_padded


def frame_blocks(
    recordings: Sequence[Recording], size: int, hop: int, progress: Progress = unreported
) -> Iterator[NDArray[np.float64]]:
    """Yields (frames, signals, size), where the signals are each recording's channels in turn.

    A frame starts at every multiple of `hop` inside the recordings, which have one length and are
    taken to be silent after it.
    """
    length = recordings[0].length
    step = max(1, BLOCK // hop) * hop
    for start in range(0, length, step):
        progress(Stage.SCORING, start / length)
        last_frame = range(start, min(start + step, length), hop)[-1]
        stop = last_frame + size
        block = np.concatenate(
            [read_padded(each, start, stop).T for each in recordings], dtype=np.float64
        )
        if not np.isfinite(block).all():
            raise InputError("invalid_samples", "Audio with NaN or infinity can't be scored.")
        yield sliding_window_view(block, size, axis=1)[:, ::hop].swapaxes(0, 1)
