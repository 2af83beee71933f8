"""Turns a block's images into samples that sum to the recording. A silent track costs nothing."""

from collections.abc import Sequence

import numpy as np

from unmingle.base.recording import Samples
from unmingle.base.spans import spans_of
from unmingle.dsp.arrays import Images, Spectra
from unmingle.dsp.consistency import make_consistent
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.stft import Stft

_SILENT = 1e-14
"""A frame is left out if a track has no more than this share of the power in any bin."""


def synthesised(
    stft: Stft, images: Images, spectra: Spectra, numbers: Sequence[int], tracks: int
) -> Samples:
    """What the images add to the (tracks, samples, channels) in their span. `numbers` are theirs.

    A bin above the images is shared by their power in the top octave below it.
    """
    (band, sources, channels, frames), shares = images.shape, make_consistent(images, spectra)
    runs = [spans_of(each > _SILENT) for each in shares.max(axis=0)]
    top, above = shares[band // 2 :].mean(axis=0), spectra[band:]
    rows = np.zeros((tracks, channels, (frames - 1) * stft.hop + stft.window), np.float32)

    def synthesise(signal: slice) -> None:
        n, m = divmod(signal.start, channels)
        for first, stop in runs[n]:
            own = images[:, n, m, first:stop]
            if len(above):
                own = np.concatenate([own, top[n, first:stop] * above[:, m, first:stop]])
            stft.add_to(rows[numbers[n], m, first * stft.hop :], own)

    in_blocks(synthesise, sources * channels, 1)
    return rows.mT
