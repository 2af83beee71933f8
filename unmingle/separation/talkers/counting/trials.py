"""Quick fits of 2, 3, ... sources to the band that holds speech."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, held
from unmingle.dsp.arrays import Frequencies, Spectra
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.dsp.whitening import Mixture
from unmingle.schema.options import MAX_SOURCES
from unmingle.separation.methods.spatial.clustering import Clustering
from unmingle.separation.permutation.search import Search
from unmingle.separation.talkers.counting.contrasts import contrasts
from unmingle.separation.talkers.excerpts import excerpts, occupied_bins
from unmingle.separation.talkers.sizes import COUNTING_FRAMES, COUNTING_TOP_HZ, counting_plan

_MOST_COMPONENTS = 4
_ALIGNER = Search(((500, 1500),))


def speech_band(spectra: Spectra, frequencies: Frequencies, rank: int) -> Mixture:
    band = min(occupied_bins(spectra), int(np.searchsorted(frequencies, COUNTING_TOP_HZ, "right")))
    return Mixture.whitened(spectra[:band], frequencies[:band], min(rank, _MOST_COMPONENTS))


def trials(audio: Normalised, seed: int, progress: Progress) -> Iterator[NDArray[np.float64]]:
    """The contrasts of each fit in turn, from that of two sources on."""
    mixture = _sample(audio, held(progress, Stage.COUNTING))
    for sources in range(2, MAX_SOURCES + 1):
        trying = held(progress, Stage.COUNTING, sources - 1, MAX_SOURCES)
        scms, _ = Clustering()(mixture, sources, _ALIGNER, np.random.default_rng(seed), trying)
        yield contrasts(mixture, scms)


def _sample(audio: Normalised, progress: Progress) -> Mixture:
    recording = audio.recording
    plan = counting_plan(recording.rate, recording.channels, recording.length)
    stft = Stft(plan.rate, plan.window, plan.hop)
    spectra = excerpts(audio, stft, min(plan.fit_frames, COUNTING_FRAMES), progress)
    return speech_band(spectra, stft.frequencies, audio.rank)
