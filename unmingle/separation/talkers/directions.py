"""From which direction each point of a recording comes, and how much that tells.

A point's direction is its unit vector u between the whitened channels. Its feature is
`u u^H - I / M`, which is zero on average for sound from all around. Summed over a few frames and
all bins, the features of one position agree, echoes and all, and those of two positions don't.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from unmingle.base.recording import Recording
from unmingle.dsp.arrays import TINY, Columns, Frequencies, Spectra, adjoint, power, total_power
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import WIDTH, whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.stft import Stft
from unmingle.dsp.whitening import mix
from unmingle.separation.plan import Plan

Values: TypeAlias = NDArray[np.float32]

WINDOW_MS, HOP_MS = 128, 64
LOW_HZ, TOP_HZ = 100, 4000
CELL = 2
"""The frames in a cell, the step of time at which positions are told apart."""
STRETCH_FRAMES = 1024
"""The most that are held at once: about a minute."""
MOST_COMPONENTS = 6

_QUIET = 0.1
"""The share of a bin's frames that is taken to hold noise alone."""
_ABOVE_NOISE = 4.0
"""A point has no weight unless its power is so many times the noise's."""
_WHITENESS = 0.35
"""At 0.5 all directions would be equally common, which would hide a lone talker's."""


@dataclass(frozen=True)
class Stretch:
    """About a minute of a recording, in the band that holds most of speech."""

    first: int
    """Its first frame's number in the recording."""
    spectra: Spectra
    frequencies: Frequencies
    directions: Spectra
    """Unit vectors, or zero where the recording is silent."""
    snrs: Values
    """(bins, frames): each point's power over that of the noise."""

    @property
    def cells(self) -> slice:
        return slice(self.first // CELL, (self.first + self.spectra.shape[2]) // CELL)

    @cached_property
    def weights(self) -> Values:
        """(bins, frames): 0 for noise, and most for onsets, which hold the least echo."""
        before = np.pad(self.snrs[:, :-1], [(0, 0), (1, 0)])
        weights = np.maximum(1 - _ABOVE_NOISE / (self.snrs + 1e-9), 0)
        weights *= np.minimum(self.snrs / (before + 1e-9), 1)
        weights[self.frequencies < LOW_HZ] = 0
        return np.asarray(weights, np.float32)

    @cached_property
    def masses(self) -> Values:
        """(bins, cells): the sums of the weights."""
        return np.asarray(sum(self.weights[:, first::CELL] for first in range(CELL)))

    @cached_property
    def features(self) -> Values:
        """(bins, numbers, cells): the weighted sums of the points' features."""
        bins, components, frames = self.directions.shape
        features = np.zeros((bins, components**2, frames // CELL), np.float32)
        _sum_features(self.directions, self.weights, features)
        return features


@dataclass(frozen=True)
class Directions:
    """Whitens all of a recording alike, so that positions compare from one stretch to another."""

    audio: Normalised
    stft: Stft
    against_noise: Columns
    """(bins, channels, channels): after this the noise is equally loud from every direction."""
    against_speech: Columns
    """(bins, components, channels): after this the talkers' directions lie far apart."""

    @classmethod
    def fit(cls, audio: Normalised) -> Self:
        recording = audio.recording
        stft = survey_stft(recording)
        frames = whole_lanes(stft.frames(recording.length))
        firsts = np.linspace(0, frames - WIDTH, min(frames, STRETCH_FRAMES) // WIDTH).astype(int)
        sample = _band(audio, stft, np.add.outer(firsts, range(WIDTH)).ravel())

        powers = _smoothed(total_power(sample))
        share = np.clip(4 * recording.channels / sample.shape[2], _QUIET, 0.3)
        against_noise = _whitening(sample, powers <= _quantiles(powers, share), 0.5)
        unit = np.tile(np.eye(recording.channels, dtype=np.complex128), (len(sample), 1, 1))
        first = cls(audio, stft, against_noise, unit).stretch(0, sample)
        against_speech = _whitening(first.directions, first.weights, _WHITENESS)
        components = min(audio.rank, MOST_COMPONENTS)
        return cls(audio, stft, against_noise, against_speech[:, ::-1][:, :components])

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first frame of each stretch, and its stop."""
        frames = whole_lanes(self.stft.frames(self.audio.recording.length))
        size = whole_lanes(ceil(frames / ceil(frames / STRETCH_FRAMES)))
        return [(first, min(first + size, frames)) for first in range(0, frames, size)]

    def __iter__(self) -> Iterator[Stretch]:
        for first, stop in self.spans:
            yield self.stretch(first, _band(self.audio, self.stft, range(first, stop)))

    def stretch(self, first: int, spectra: Spectra) -> Stretch:
        """The noise is measured in each, as it may come and go."""
        whitened = mix(self.against_noise, spectra)
        powers = total_power(whitened)
        snrs: Values = powers / np.float32(1.5 * _quantiles(_smoothed(powers), _QUIET) + TINY)
        directions = mix(self.against_speech, whitened)
        directions *= 1 / np.sqrt(power(directions).sum(axis=1, keepdims=True) + np.float32(TINY))
        return Stretch(first, spectra, self.stft.frequencies[: len(spectra)], directions, snrs)


def survey_stft(recording: Recording) -> Stft:
    plan = Plan(recording.rate, recording.channels, recording.length, 1, WINDOW_MS, HOP_MS)
    return Stft(plan.rate, plan.window, plan.hop)


def as_features(outer: NDArray[np.complex64]) -> Values:
    """(..., M, M) sums of `u u^H` as the (..., M * M) numbers that `Stretch.features` has."""
    size = outer.shape[-1]
    mean = np.einsum("...ii->...", outer).real[..., None, None] / size
    numbers = 2**0.5 * (np.tril(outer.real, -1) + np.tril(outer.imag, -1).mT)
    numbers += (outer.real - mean) * np.eye(size, dtype=np.float32)
    return np.asarray(numbers.reshape(*outer.shape[:-2], -1), np.float32)


@kernel
def _sum_features(directions: Spectra, weights: Values, features: Values) -> None:
    """Real parts go below the diagonal of an M by M matrix, and imaginary parts above it."""
    F, M, T = directions.shape
    root, mean = np.float32(2**0.5), np.float32(1 / M)
    for f in range(F):
        for i in range(M):
            for cell in range(T // CELL):
                for t in range(CELL * cell, CELL * cell + CELL):
                    u = directions[f, i, t]
                    own = u.real * u.real + u.imag * u.imag
                    features[f, i * M + i, cell] += weights[f, t] * (own - mean)
            for j in range(i):
                for cell in range(T // CELL):
                    for t in range(CELL * cell, CELL * cell + CELL):
                        product = directions[f, i, t] * np.conj(directions[f, j, t])
                        features[f, i * M + j, cell] += root * weights[f, t] * product.real
                        features[f, j * M + i, cell] += root * weights[f, t] * product.imag


def _band(audio: Normalised, stft: Stft, frames: ArrayLike) -> Spectra:
    return stft.read(audio, frames, int(np.searchsorted(stft.frequencies, TOP_HZ)))


def _smoothed(powers: Values) -> Values:
    """Over 5 bins and 5 frames. Points near digital silence are infinite: they show no noise."""
    smooth = np.abs(ndimage.uniform_filter(powers, 5))
    smooth[:, ndimage.maximum_filter1d(~powers.any(axis=0), 7)] = np.inf
    return np.asarray(smooth)


def _quantiles(powers: Values, share: float) -> Values:
    """(bins, 1), of the finite ones. 0 if there are none."""
    rank = int(share * np.count_nonzero(np.isfinite(powers[0])))
    return np.nan_to_num(np.partition(powers, rank)[:, rank, None], posinf=0)


def _whitening(spectra: Spectra, weights: Values | NDArray[np.bool_], exponent: float) -> Columns:
    """The weighted covariance's eigenvectors, weakest first, over a power of their eigenvalues."""
    covariances = (spectra * weights[:, None].astype(np.float32)) @ spectra.conj().mT
    values, vectors = np.linalg.eigh(covariances.astype(np.complex128))
    values = np.maximum(values / (values[:, -1:] + TINY), 1e-4)
    return adjoint(vectors / values[:, None] ** exponent)
