"""Chooses the frames and the bins from which a method learns."""

import numpy as np

from unmingle.progress import Progress
from unmingle.separation.arrays import Spectra
from unmingle.separation.conditioning import Conditioned
from unmingle.separation.kernels.lanes import WIDTH, whole_lanes
from unmingle.separation.stft import Stft

_EMPTY = 1e-6
"""The top bins are empty as long as all together hold less than this share of the energy."""
_FEWEST_BINS = 32


def excerpts(audio: Conditioned, stft: Stft, budget: int, progress: Progress) -> Spectra:
    """At most `budget` frames: the whole of a clip, or runs from all over a longer recording."""
    frames = whole_lanes(stft.frames(audio.recording.length))
    if frames <= budget:
        return stft.analyse(audio.read(*stft.span(0, frames)))
    firsts = np.linspace(0, frames - WIDTH, budget // WIDTH).astype(int)
    runs = []
    for done, first in enumerate(firsts, 1):
        runs.append(stft.analyse(audio.read(*stft.span(first, first + WIDTH))))
        progress("surveying", done / len(firsts))
    return np.concatenate(runs, axis=2)


def occupied_bins(spectra: Spectra) -> int:
    """How many bins, from 0 Hz up, hold the sound. Upsampled audio leaves most of them empty."""
    parts = spectra.reshape(len(spectra), -1).view(np.float32)
    energies = np.einsum("ft,ft->f", parts, parts).astype(np.float64)
    above = np.cumsum(energies[::-1])
    return min(len(spectra), max(_FEWEST_BINS, int(np.count_nonzero(above > _EMPTY * above[-1]))))
