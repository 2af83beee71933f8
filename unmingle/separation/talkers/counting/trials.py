"""Quick fits of 2, 3, ... sources to the band that holds speech."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, between
from unmingle.dsp.arrays import Frequencies, Spectra
from unmingle.dsp.normalisation import Conditioned
from unmingle.dsp.stft import Stft
from unmingle.dsp.whitening import Mixture
from unmingle.schema.options import MAX_SOURCES
from unmingle.separation.cost import COUNTING_FRAMES, COUNTING_STFT, Plan
from unmingle.separation.methods.spatial.method import fit_shapes
from unmingle.separation.permutation.search import Search
from unmingle.separation.talkers.counting.contrasts import contrasts
from unmingle.separation.talkers.excerpts import excerpts, occupied_bins

_TOP_HZ = 4000
_MOST_COMPONENTS = 4
_ALIGNER = Search(((500, 1500),))


def speech_band(spectra: Spectra, frequencies: Frequencies, rank: int) -> Mixture:
    band = min(occupied_bins(spectra), int(np.searchsorted(frequencies, _TOP_HZ, "right")))
    return Mixture.whitened(spectra[:band], frequencies[:band], min(rank, _MOST_COMPONENTS))


def trials(audio: Conditioned, seed: int, progress: Progress) -> Iterator[NDArray[np.float64]]:
    """The contrasts of each fit in turn, from that of two sources on."""
    mixture = _sample(audio, between(progress, 0, 0.3))
    for sources in range(2, MAX_SOURCES + 1):
        part = between(progress, 0.1 * (sources + 1), 0.1 * (sources + 2))
        shapes, _ = fit_shapes(mixture, sources, _ALIGNER, np.random.default_rng(seed), part)
        yield contrasts(mixture, shapes)


def _sample(audio: Conditioned, progress: Progress) -> Mixture:
    plan = Plan.of(COUNTING_STFT, audio.recording.rate, audio.recording.channels)
    stft = Stft(audio.recording.rate, plan.window, plan.hop)
    spectra = excerpts(audio, stft, min(plan.fit_frames, COUNTING_FRAMES), progress)
    return speech_band(spectra, stft.frequencies, audio.rank)
