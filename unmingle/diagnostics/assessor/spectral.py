"""How each track compares with the others in each frame and band, read from the images alone.

So it serves any method. A track is judged at the four channels that hear it best.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.recording import Samples
from unmingle.dsp.arrays import TINY, power
from unmingle.separation.mixing import Mixing

Values = NDArray[np.float32]
Points = NDArray[np.complex64]
"""(channels, frames, bins)"""

_EDGES_HZ = (40, 130, 250, 375, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000)
FEATURES = 10 * (len(_EDGES_HZ) - 1)
_RATE = 16_000
"""Faster audio is decimated to about this."""
_MOST_CHANNELS = 4
_FRAMES_AT_ONCE = 32


@dataclass(frozen=True)
class _View:
    """What the mixing says of one source."""

    channels: NDArray[np.intp]
    basis: Points
    """(channels, channels, bins): it whitens, and turns the source's column to the first axis."""
    distinctness: Values
    """(bins,): one less the cosine between its covariance and the most alike other one."""

    @classmethod
    def of(cls, mixing: Mixing, bins: NDArray[np.intp], source: int) -> Self:
        gains = np.linalg.norm(mixing.columns[bins, :, source], axis=0)
        channels = np.sort(np.argsort(-gains, kind="stable")[:_MOST_CHANNELS])
        columns = mixing.columns[bins][:, channels].mT
        if mixing.covariances is None:
            each = columns[..., None] * columns[..., None, :].conj()
        else:
            each = mixing.covariances[np.ix_(bins, np.arange(columns.shape[1]), channels, channels)]
        scales = (np.einsum("fnii->fi", each).real + 1e-9) ** -0.5  # The channels' gains go.
        each = each * (scales[:, None, :, None] * scales[:, None, None])
        loaded = each.sum(axis=1) + 1e-3 * np.eye(len(channels))
        whitening = np.linalg.inv(np.linalg.cholesky(loaded)) * scales[:, None]
        axes = np.linalg.qr(whitening @ columns[:, source, :, None], "complete").Q
        flat = each.reshape(*each.shape[:2], -1)
        flat /= np.linalg.norm(flat, axis=2, keepdims=True) + TINY
        cosines = np.delete(np.vecdot(flat, flat[:, source, None]).real, source, axis=1)
        basis = (axes.conj().mT @ whitening).transpose(1, 2, 0).astype(np.complex64, order="C")
        return cls(channels, basis, 1 - cosines.max(axis=1, initial=0).astype(np.float32))


class SpectralMeter:
    def __init__(self, mixing: Mixing, sources: int, rate: int, frame: int) -> None:
        """The first tracks are so many `sources`. Any after the mixing's is the background."""
        self._stride, self._mixing = max(1, round(rate / _RATE)), mixing
        self._window = np.hanning(frame // self._stride).astype(np.float32)
        self._size = fft.next_fast_len(len(self._window), real=True)
        hertz = fft.rfftfreq(self._size, self._stride / rate)
        bands = np.digitize(hertz, _EDGES_HZ)[:, None]
        self._bands = (bands == np.arange(1, len(_EDGES_HZ))).astype(np.float32)
        bins = np.searchsorted(mixing.frequencies, hertz).clip(max=len(mixing.columns) - 1)
        self._views = [_View.of(mixing, bins, source) for source in range(sources)]

    def __call__(self, frames: Samples) -> Values:
        """From (tracks, channels, frames, samples) to (sources, frames, features).

        All are zero where a source is silent.
        """
        features = np.zeros((len(self._views), frames.shape[2], FEATURES), np.float32)
        for first in range(0, frames.shape[2], _FRAMES_AT_ONCE):
            some = slice(first, first + _FRAMES_AT_ONCE)
            self._measure(_decimated(frames[:, :, some], self._stride), features[:, some])
        return features

    def _measure(self, frames: Samples, features: Values) -> None:
        """At any level that single precision holds, and with any offset."""
        frames = frames - frames.mean(axis=3, keepdims=True)
        talking = frames[: len(self._views)].sum(axis=0)
        rest = frames[self._mixing.columns.shape[2] :].sum(axis=0)
        window = self._window / np.float32(max(np.abs(talking).max(), np.abs(rest).max(), 1e-30))
        together, background = (fft.rfft(each * window, self._size) for each in (talking, rest))
        noise = power(background)
        for view, track, out in zip(self._views, frames, features, strict=False):
            track = track[view.channels]
            if len(on := np.flatnonzero(track.any(axis=(0, 2)))):
                own, there = fft.rfft(track[:, on] * window, self._size), np.ix_(view.channels, on)
                out[on] = self._features(view, own, together[there] - own, noise[there].sum(axis=0))

    def _features(self, view: _View, own: Points, others: Points, noise: Values) -> Values:
        """Independent sources have nothing in phase, so that is sound that was shared out.

        The last features are the flatness, which a second voice raises.
        """
        mine, theirs = (power(each).sum(axis=0) for each in (own, others))
        inner, both = (own * others.conj()).sum(axis=0), mine + theirs + np.float32(1e-15)
        turned = power(np.einsum("ijf,jtf->itf", view.basis, own))
        points = [
            mine,
            theirs,
            noise,
            mine * (theirs / both),
            mine * (noise / (both + noise)),
            inner.real,
            power(inner) / both,
            mine * (turned[1:].sum(axis=0) / (turned.sum(axis=0) + np.float32(TINY))),
            mine * view.distinctness,
            np.sqrt(mine),
        ]
        sums = [each @ self._bands for each in points]
        total = np.sum(sums[:3], axis=(0, 2))[:, None] + np.float32(TINY)
        mine, _, _, contested, _, in_phase, collinear, astray, distinct, roots = sums
        least = 1e-7 * total
        return np.hstack(
            [
                *(np.log10(each / total + 1e-6) / 2 + 2 for each in sums[:5]),
                np.tanh(in_phase / (2 * contested + least)) * 2,
                np.log10(1.01 - collinear / (contested + least) * 0.999) + 1,
                *(np.log10(each / (mine + least) + 1e-3) + 1.5 for each in (astray, distinct)),
                4 * roots**2 / (self._bands.sum(axis=0) * (mine + least) + np.float32(TINY)) - 2,
            ]
        )


def _decimated(frames: Samples, stride: int) -> Samples:
    """Through a triangular filter, which is so gentle that a source above 8 kHz is still seen.

    It wraps around into a frame's first sample, where the window is zero.
    """
    phases = [frames[..., n::stride][..., : frames.shape[-1] // stride] for n in range(stride)]
    decimated = phases[0].copy()
    for n, phase in enumerate(phases[1:], 1):
        decimated += (1 - n / stride) * phase
        decimated += n / stride * np.roll(phase, 1, axis=-1)
    return decimated
