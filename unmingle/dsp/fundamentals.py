"""Shares the lowest bins among sources that were separated only above them.

A voice's harmonics beat at its fundamental, so the envelope of a band of them has the spectrum that
the voice has below that band, but for a gain in each bin. Those gains are fitted to the mixture by
the multiplicative updates of NMF (Lee and Seung, 2001).
"""

import numpy as np
from scipy import fft, ndimage

from unmingle.dsp.arrays import TINY, Images, Spectra

_REACH = 3
"""The harmonics are taken up to so many times the highest of the bins that are shared."""
_COMPRESSION = 0.8
_SMOOTHING = (1, 0, 0.7)
_STEPS, _GAIN_BINS = 10, 5


def share_by_fundamentals(images: Images, lowest: Spectra) -> None:
    """Replace as many bins of the images as the mixture's `lowest` has."""
    bins, tiny = len(lowest), np.float32(TINY)
    analytic = fft.ifft(images[bins : _REACH * bins], fft.next_fast_len(2 * _REACH * bins), axis=0)
    beats = np.abs(fft.rfft(np.linalg.norm(analytic, axis=2), axis=0)[:bins]) ** _COMPRESSION
    beats = ndimage.gaussian_filter(beats, _SMOOTHING) + np.float32(1e-8)
    heard, gains = np.linalg.norm(lowest, axis=1), np.ones(beats.shape[:2], np.float32)
    for _ in range(_STEPS):
        misfits = heard / (np.einsum("fn,fnt->ft", gains, beats) + tiny)
        gains *= np.einsum("fnt,ft->fn", beats, misfits) / beats.sum(axis=2)
        gains = ndimage.uniform_filter1d(gains, _GAIN_BINS, axis=0).clip(1e-6)
    powers = np.square(gains[..., None] * beats) + tiny
    images[:bins] = (powers / powers.sum(axis=1, keepdims=True))[:, :, None] * lowest[:, None]
