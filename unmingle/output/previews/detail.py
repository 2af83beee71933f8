"""A long track's waveform and spectrogram at two finer levels, which a page reads by range.

A column is a byte for the square root of its peak, and one for the shade of each row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len, rfft

from unmingle.audio.writing import Append
from unmingle.base.recording import Samples
from unmingle.output.previews.loudness import PEAK
from unmingle.output.previews.overview import COLUMNS, shades, tilt
from unmingle.schema.previews import DETAIL_ROWS, Level

COLUMN_FRAMES, COARSER = 4, 8
"""A fine column has two windows of two frames each, and a coarse one so many fine ones."""


def levels_of(length: int, frame: int, rate: int) -> list[Level]:
    """Finest first. None if the outline is as fine."""
    column = COLUMN_FRAMES * frame
    if length <= COLUMNS * column:
        return []
    coarse = -(-length // (COARSER * column))
    fine = Level(seconds=column / rate, offset=0, columns=COARSER * coarse, rows=DETAIL_ROWS)
    offset = fine.columns * (1 + DETAIL_ROWS)
    return [
        fine,
        Level(seconds=COARSER * fine.seconds, offset=offset, columns=coarse, rows=fine.rows),
    ]


@contextmanager
def detail(path: Path, frame: int, rate: int, top_hz: float, loudest: float) -> Iterator[Append]:
    """A new file, to which (2, samples) of the preview are appended in whole coarse columns."""
    size, coarse = next_fast_len(2 * frame, real=True), bytearray()
    window = (np.hanning(2 * frame) / (2 * frame)).astype(np.float32)
    bins = min(round(top_hz * size / rate), size // 2)
    edges = np.arange(DETAIL_ROWS + 1) * bins // DETAIL_ROWS
    widths = np.maximum(np.diff(edges), 1).astype(np.float32)

    def columns(peaks: NDArray[np.float32], magnitudes: NDArray[np.float32]) -> bytes:
        values = np.c_[np.sqrt(np.minimum(peaks / PEAK, 1)), shades(magnitudes, loudest)]
        return bytes(np.rint(255 * values).astype(np.uint8))

    with path.open("xb") as file:

        def append(block: Samples) -> None:
            block = np.pad(
                block, [(0, 0), (0, -block.shape[1] % (COARSER * COLUMN_FRAMES * frame))]
            )
            peaks = np.abs(block).reshape(2, -1, COLUMN_FRAMES * frame).max(axis=(0, 2))
            spectra = rfft(block.sum(axis=0).reshape(len(peaks), -1, 2 * frame) * window, size)
            heard = np.abs(spectra[..., 1 : 1 + bins]).mean(axis=1) * tilt(bins)
            rows = np.asarray(np.add.reduceat(heard, edges[:-1], axis=1) / widths, np.float32)
            file.write(columns(peaks, rows))
            rows = rows.reshape(-1, COARSER, DETAIL_ROWS).mean(axis=1)
            coarse.extend(columns(peaks.reshape(-1, COARSER).max(axis=1), rows))

        yield append
        file.write(coarse)
