"""The band in which each microphone hears: a headset's, or a telephone's, ends early."""

import math

import numpy as np
from scipy import ndimage

from unmingle.dsp.gcc_phat import phase_transform
from unmingle.dsp.normalisation import Band
from unmingle.sync.snapshots import Microphones, Snapshots

_MIDDLE_HZ = (400, 3000)
_FAINT, _INCOHERENT = 10 ** (-20 / 10), 0.15
"""A microphone is deaf where it has lost so much against the others, and what is left isn't their
sound. Unrelated channels have a coherence of about 0.08 in a snapshot."""
_SMOOTHING_BINS = 5


def bandwidths(snapshots: Snapshots, channels: Microphones) -> dict[int, Band]:
    """Of those that aren't dead."""
    channels = tuple(each for each in channels if snapshots.levels[:, each].any())
    if len(channels) < 2:
        return {}
    spectra, hertz = (
        np.stack([each.thinned[:, channels] for each in snapshots.each]),
        snapshots.frequencies,
    )
    powers = np.square(np.abs(spectra)).mean(axis=(0, 3)) + 1e-300
    powers /= powers.max(axis=1, keepdims=True)
    powers /= np.median(powers[slice(*np.searchsorted(hertz, _MIDDLE_HZ))], axis=0)
    phases = phase_transform(spectra)
    coherences = np.square(np.abs(phases @ phases.conj().mT) / spectra.shape[3])
    coherences = (np.quantile(coherences, 0.75, axis=0) * ~np.eye(len(channels), dtype=bool)).max(
        2, initial=0
    )
    faint = powers < _FAINT * powers.max(axis=1, keepdims=True)
    incoherent = ndimage.median_filter(coherences, (_SMOOTHING_BINS, 1)) < _INCOHERENT
    hearing = ~ndimage.median_filter(faint & incoherent, (_SMOOTHING_BINS, 1))
    edges = np.r_[0, hertz[1:], math.inf]
    return {
        channel: Band(float(edges[flags.argmax()]), float(edges[-1 - flags[::-1].argmax()]))
        for channel, flags in zip(channels, hearing.T, strict=True)
    }
