"""Signs of how well each source was separated, read from the images alone as they go by.

Each feature compares an image with the rest, which is the sum of the other images. So it works for
any method, and a near-silent track doesn't change the features of the others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.recording import Samples

Values = NDArray[np.float64]

_RATE = 16_000
"""Faster audio is thinned to about this. It isn't filtered first, so no source goes unseen."""
_FRAME_SECONDS = 0.064
_MOST_CHANNELS = 4
_FRAMES_AT_ONCE = 32
_OFFSET_BINS = 2
"""Under a Hann window, a constant offset reaches so many bins."""
_SPLIT_HZ, _TOP_HZ = 750, 4000
"""The low band ends at the first. Features that weigh all bins alike stop at the second."""
_FLOOR = 1e-3
_TINY = 1e-30


class Features(NamedTuple):
    """One value a source in each."""

    leakage_db: Values
    """How much of the image is in phase with the rest. Independent sources have nothing in
    common, so this is sound that was shared out between tracks."""
    distinctness_db: Values
    """One less the cosine between its spatial covariance and the rest's, over the bins."""
    band_agreement: Values
    """The correlation over time of its shares of the low and the high band. It falls when the
    bands hold different sources."""


class FeatureMeter:
    """Keeps a few sums for each source and bin, from at most four of the `live` channels."""

    def __init__(self, sources: int, rate: int, live: Sequence[int]) -> None:
        count = min(len(live), _MOST_CHANNELS)
        self._channels = [live[round(each)] for each in np.linspace(0, len(live) - 1, count)]
        self._stride = max(1, round(rate / _RATE))
        frame = fft.next_fast_len(round(_FRAME_SECONDS * rate / self._stride), real=True)
        self._window = np.hanning(frame + 1)[:-1].astype(np.float32)
        frequencies = fft.rfftfreq(frame, self._stride / rate)[_OFFSET_BINS:]
        self._split, self._top = np.searchsorted(frequencies, [_SPLIT_HZ, _TOP_HZ])
        self._seen = 0
        self._pending = np.empty((sources, count, 0), np.float32)
        self._own, self._in_phase = np.zeros((2, sources, len(frequencies)))
        self._loudest = np.zeros(sources)
        self._covariances = np.zeros((sources, count, count, self._top), np.complex128)
        self._moments = np.zeros((sources, 3, 3))
        """Sums of the products of 1, the share of the low band and the share of the high band."""

    def add(self, block: Samples) -> None:
        """Take in the next (sources, samples, channels)."""
        thinned = block[:, -self._seen % self._stride :: self._stride].transpose(0, 2, 1)
        self._seen += block.shape[1]
        samples = np.concatenate([self._pending, thinned[:, self._channels]], axis=2)
        frame = len(self._window)
        count = samples.shape[2] // frame
        self._pending = samples[..., count * frame :].copy()
        frames = samples[..., : count * frame].reshape(*samples.shape[:2], count, frame)
        for first in range(0, count, _FRAMES_AT_ONCE):
            self._add_frames(frames[:, :, first : first + _FRAMES_AT_ONCE])

    def shares(self) -> Values:
        """Each source's share of the energy."""
        return _over(self._own.sum(axis=1), self._own.sum())

    def peaks(self) -> Values:
        """The energy of each source's loudest frame, over that of the loudest of all."""
        return _over(self._loudest, self._loudest.max())

    def features(self) -> Features:
        leakage = _over(np.abs(self._in_phase).sum(axis=1), self._own.sum(axis=1))
        return Features(
            leakage_db=_decibels(leakage),
            distinctness_db=_decibels(1 - self._spatial_likeness().mean(axis=1)),
            band_agreement=self._band_agreement(),
        )

    def _add_frames(self, frames: Samples) -> None:
        """Takes (sources, channels, frames, samples), at any level that single precision holds."""
        peak = float(max(frames.max(), -frames.min()))
        if peak < _TINY:
            return
        heard = np.flatnonzero(frames.any(axis=(1, 2, 3)))
        spectra = np.asarray(fft.rfft(frames[heard] * (self._window / peak)), np.complex64)
        spectra = spectra[..., _OFFSET_BINS:]
        own = _dot(spectra, spectra)
        scale = np.float64(peak**2)
        self._own[heard] += scale * own.sum(axis=1)
        self._loudest[heard] = np.maximum(self._loudest[heard], scale * own.sum(2).max(axis=1))
        self._in_phase[heard] += scale * _dot(spectra, spectra.sum(axis=0) - spectra).sum(axis=1)

        lower = spectra[..., : self._top]
        self._covariances[heard] += scale * np.einsum("sitf,sjtf->sijf", lower, lower.conj())

        sounding = own[:, own.any(axis=(0, 2)), : self._top]
        shares = sounding / (sounding.sum(axis=0) + _TINY)
        low, high = (band.mean(axis=2) for band in np.split(shares, [self._split], axis=2))
        terms = np.stack([np.ones_like(low), low, high], axis=1, dtype=np.float64)
        self._moments[heard] += terms @ terms.mT

    def _spatial_likeness(self) -> Values:
        """(sources, bins)"""
        own = self._covariances
        rest = own.sum(axis=0) - own
        sizes = np.linalg.norm(own, axis=(1, 2)) * np.linalg.norm(rest, axis=(1, 2))
        return _over((own * rest.conj()).real.sum(axis=(1, 2)), sizes)

    def _band_agreement(self) -> Values:
        moments = _over(self._moments, self._moments[:, :1, :1])
        spread = moments[:, 1:, 1:] - moments[:, 1:, :1] * moments[:, :1, 1:]
        return _over(spread[:, 0, 1], np.sqrt(np.abs(spread[:, 0, 0] * spread[:, 1, 1])) + 1e-6)


def _dot(left: NDArray[np.complex64], right: NDArray[np.complex64]) -> NDArray[np.float32]:
    """The real inner product over the channels: (sources, frames, bins)."""
    parts = np.einsum("sctf,sctf->stf", left.view(np.float32), right.view(np.float32))
    return np.asarray(parts[..., ::2] + parts[..., 1::2])


def _over(part: Values, whole: Values | np.float64) -> Values:
    """The quotient, with 0 for 0 / 0."""
    return np.asarray(part / np.where(whole > 0, whole, 1))


def _decibels(ratios: Values) -> Values:
    return np.asarray(10 * np.log10(np.maximum(ratios, 0) + _FLOOR))
