"""SCMs without the fine detail that a room's echoes give them."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from unmingle.dsp.arrays import Covariances, Frequencies
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS, cross_correlation, phase_transform
from unmingle.dsp.whitening import Whitening
from unmingle.separation.methods.spatial.scms import Scms, at_microphones, whitened

Scalar = TypeVar("Scalar", np.float32, np.complex128)

_SMOOTH_HZ = 100


def smooth_scms(scms: Scms, whitening: Whitening, frequencies: Frequencies) -> Scms:
    return whitened(along_delays(at_microphones(scms, whitening), frequencies), whitening)


def along_delays(covariances: Covariances, frequencies: Frequencies) -> Covariances:
    """Each source's covariances averaged over nearby bins, once its delays are taken out."""
    delays = direct_tdoas(covariances, frequencies)
    steering = np.exp(-2j * np.pi * frequencies[:, None, None] * delays)
    smooth = np.empty_like(covariances)
    for row in range(covariances.shape[2]):
        turns = steering[..., row, None] * steering.conj()
        smooth[:, :, row] = over_bins(covariances[:, :, row] * turns.conj(), frequencies) * turns
    return smooth


def direct_tdoas(covariances: Covariances, frequencies: Frequencies) -> NDArray[np.float64]:
    """(sources, channels): in seconds after the loudest channel, as the first may be dead."""
    size = fft.next_fast_len(16 * (len(frequencies) - 1))
    step = 1 / (size * frequencies[1])
    reach = int(np.ceil(MAX_TDOA_SECONDS / step)) - 1
    loudest = np.einsum("fnii->i", covariances).real.argmax()
    by_source = phase_transform(covariances[..., loudest]).transpose(1, 2, 0)
    peaks = [cross_correlation(phases, size, reach).argmax(axis=-1) for phases in by_source]
    return np.asarray((np.array(peaks) - reach) * step, np.float64)


def over_bins(values: NDArray[Scalar], frequencies: Frequencies) -> NDArray[Scalar]:
    """The mean under a triangular window."""
    width = int(_SMOOTH_HZ / frequencies[1]) | 1
    return ndimage.uniform_filter1d(ndimage.uniform_filter1d(values, width, axis=0), width, axis=0)
