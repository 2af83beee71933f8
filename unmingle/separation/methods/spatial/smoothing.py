"""Shapes without the fine detail that a room's echoes give them."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from unmingle.dsp.arrays import Covariances, Frequencies
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.spatial.scms import Shapes, at_microphones, whitened
from unmingle.separation.permutation.delays import LONGEST_SECONDS, phases_of

Scalar = TypeVar("Scalar", np.float32, np.complex128)

_SMOOTH_HZ = 100


def smooth_shapes(shapes: Shapes, whitening: Whitening, frequencies: Frequencies) -> Shapes:
    return whitened(along_delays(at_microphones(shapes, whitening), frequencies), whitening)


def along_delays(covariances: Covariances, frequencies: Frequencies) -> Covariances:
    """Each source's covariances averaged over nearby bins, once its delays are taken out."""
    delays = direct_delays(covariances, frequencies)
    steering = np.exp(-2j * np.pi * frequencies[:, None, None] * delays)
    smooth = np.empty_like(covariances)
    for row in range(covariances.shape[2]):
        turns = steering[..., row, None] * steering.conj()
        smooth[:, :, row] = over_bins(covariances[:, :, row] * turns.conj(), frequencies) * turns
    return smooth


def direct_delays(covariances: Covariances, frequencies: Frequencies) -> NDArray[np.float64]:
    """(sources, channels): in seconds after the loudest channel, as the first may be dead."""
    length = fft.next_fast_len(16 * (len(frequencies) - 1))
    lags = fft.fftfreq(length, frequencies[1])
    near = np.abs(lags) < LONGEST_SECONDS
    loudest = np.einsum("fnii->i", covariances).real.argmax()
    by_source = phases_of(covariances[..., loudest]).swapaxes(0, 1)
    peaks = [fft.ifft(phases, length, axis=0)[near].real.argmax(axis=0) for phases in by_source]
    return np.asarray(lags[near][np.array(peaks)], np.float64)


def over_bins(values: NDArray[Scalar], frequencies: Frequencies) -> NDArray[Scalar]:
    """The mean under a triangular window."""
    width = int(_SMOOTH_HZ / frequencies[1]) | 1
    return ndimage.uniform_filter1d(ndimage.uniform_filter1d(values, width, axis=0), width, axis=0)
