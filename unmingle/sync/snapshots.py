"""Which channels hear the same sound, from short stretches all over a recording.

Only the phases count, as in GCC-PHAT, so faint bleed shows as well as a microphone's own talker.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse.csgraph import connected_components

from unmingle.base.recording import Recording, Samples
from unmingle.base.spans import Flags
from unmingle.dsp.arrays import TINY, Frequencies, Spectra, power
from unmingle.dsp.gcc_phat import cross_correlation, peak, phase_transform
from unmingle.dsp.stft import Stft

Microphones: TypeAlias = tuple[int, ...]
"""Channels, from 0, in order."""
Values: TypeAlias = NDArray[np.float64]

SECONDS = 2
"""Of a snapshot. Nothing is concluded from a shorter recording."""
MOST = 24
ROOM_SECONDS = 0.025
"""The longest delay that is put down to a room: sound goes 8.5 m in it."""

_FRAME_SECONDS = 0.256
_BAND_EDGES_HZ, _TOP_HZ = (100, 400, 1000, 2000), 4000
_LOWEST_HZ, _BINS_AN_OCTAVE = 60, 32
_AGREEING, _PEAKED, _PLAIN = 5, 6, 10
"""In deviations. Unrelated voices reach an agreement of 2.5, and a peak of 4.5, or 8 if buzzy."""
_BLEED = 10 ** (-40 / 10)
"""Sound that two channels share is bleed if the fainter has it at this share of its usual power."""
_HEARD = 0.75
"""It must be so in this share of one channel's loud frames. The other may have talkers besides."""
_OFTEN = 0.25
"""It must be in more than this share of one channel's loud snapshots. An announcement is not."""
_LOUD, _MOSTLY = 0.1, 0.85
_SMEARING = 2
"""Under a Hann window, about so many bins err together."""
_TINY = 1e-150


class Snapshot(NamedTuple):
    bands: Values
    """(bands, channels, frames): powers, in the band that holds most of speech."""
    thinned: NDArray[np.complex128]
    """Some bins, as many in each octave."""
    related: Flags
    """(channels, channels)"""
    in_step: Flags
    """Whether their cross-correlation peaks at a delay that a room allows."""

    @classmethod
    def of(cls, samples: Samples, stft: Stft, kept: NDArray[np.intp]) -> Self:
        rows = samples.T.astype(np.float64, order="C")
        rows -= np.median(rows[:, ::16], axis=1, keepdims=True)
        peaks = np.maximum(np.abs(rows).max(axis=1, keepdims=True), _TINY)
        spectra = stft.analyse((rows / peaks).astype(np.float32).T)
        thinned, spectra = spectra[kept] * peaks, spectra[stft.frequencies < _TOP_HZ]
        edges = np.searchsorted(stft.frequencies, _BAND_EDGES_HZ)
        bands = np.add.reduceat(power(spectra), edges[edges < len(spectra)]) * np.square(peaks)
        phases = phase_transform(spectra)
        phases[: edges[0]] = 0
        pairs = np.triu_indices(samples.shape[1], 1)
        halves = np.array_split(phases, 2, axis=2)
        first, second = ((each @ each.conj().mT)[:, *pairs].T for each in halves)
        seconds = stft.window / stft.rate
        lags, heights = correlation_peaks(first + second, seconds, seconds / 2)
        heights /= np.sqrt(_SMEARING)
        flags = np.zeros((2, *[samples.shape[1]] * 2), bool)
        flags[0, *pairs] = (_agreement(first, second) > _AGREEING) | (heights > _PLAIN)
        flags[1, *pairs] = (heights > _PEAKED) & (np.abs(lags) < ROOM_SECONDS)
        return cls(bands, thinned, *(flags | flags.mT))


@dataclass(frozen=True)
class Snapshots:
    each: Sequence[Snapshot]
    frequencies: Frequencies
    """Of the thinned bins."""
    recording: Recording
    starts: Sequence[int]

    @classmethod
    def of(cls, recording: Recording, starts: Sequence[int] | None = None) -> Self:
        """With no `starts`, they are spread evenly."""
        size, rate = SECONDS * recording.rate, recording.rate
        if starts is None:
            count = min(MOST, -(-recording.length // size))
            starts = np.linspace(0, recording.length - size, count).astype(int).tolist()
        window = 2 * fft.next_fast_len(round(_FRAME_SECONDS * rate / 2), real=True)
        stft = Stft(rate, window, window // 2)
        octaves = np.arange(np.log2(_LOWEST_HZ), np.log2(rate / 2), 1 / _BINS_AN_OCTAVE)
        kept = np.unique(np.searchsorted(stft.frequencies, 2**octaves))
        each = [Snapshot.of(recording.read(start, start + size), stft, kept) for start in starts]
        return cls(each, stft.frequencies[kept], recording, starts)

    def samples(self, channels: Microphones) -> Samples:
        """Those of all snapshots, end to end."""
        size = SECONDS * self.recording.rate
        return np.vstack([self.recording.read(at, at + size)[:, channels] for at in self.starts])

    @cached_property
    def bands(self) -> Values:
        """(snapshots, bands, channels, frames)"""
        return np.stack([each.bands for each in self.each])

    @cached_property
    def levels(self) -> Values:
        """(snapshots, channels, frames): powers over the channel's in its loudest snapshot."""
        powers = self.bands.sum(axis=1)
        return np.asarray(powers / np.maximum(powers.mean(axis=2).max(axis=0), _TINY)[:, None])

    @cached_property
    def _loud(self) -> Flags:
        """(snapshots, channels)"""
        return np.asarray(self.levels.mean(axis=2) > _LOUD)

    def in_step(self) -> list[Microphones]:
        """The groups of channels that are so nearly whenever they are loud."""
        either = self._loud[:, :, None] | self._loud[:, None]
        agreeing = (either & [each.in_step for each in self.each]).sum(axis=0)
        return groups_of(agreeing > _MOSTLY * either.sum(axis=0))

    def bleeding(self, channels: Microphones) -> list[Microphones]:
        """The groups of these that hear each other's sound."""
        ties = np.zeros((len(channels), len(channels)), bool)
        for one, other in permutations(range(len(channels)), 2):
            ties[one, other] = self._bleeds(channels[one], channels[other])
        return [tuple(channels[each] for each in group) for group in groups_of(ties)]

    def _bleeds(self, one: int, other: int) -> bool:
        """Whether the other hears what is loud in one."""
        related = np.array([each.related[one, other] for each in self.each])
        here, there, loud = (
            self.levels[related, one],
            self.levels[related, other],
            self._loud[:, one],
        )
        heard = there[(here > _LOUD) & (there > 0)] > _BLEED
        return bool(loud[related].sum() > _OFTEN * loud.sum() and heard.sum() > _HEARD * len(heard))


def without(channels: Microphones, others: Sequence[int]) -> Microphones:
    return tuple(each for each in channels if each not in others)


def groups_of(ties: Flags) -> list[Microphones]:
    """Of a square matrix, in the order of their first members."""
    count, labels = connected_components(ties, directed=False)
    return [tuple(np.flatnonzero(labels == each).tolist()) for each in range(count)]


def correlation_peaks(cross: Spectra, frame_seconds: float, reach: float) -> tuple[Values, Values]:
    """The delay within `reach` seconds at which each row's peaks, and by how many deviations."""
    size = fft.next_fast_len(4 * cross.shape[1], real=True)
    lags, heights = peak(cross_correlation(cross, size, round(reach / frame_seconds * size)))
    deviations = np.sqrt(2 * power(cross).sum(axis=1)).clip(TINY) / size  # By Parseval.
    return np.asarray(lags * frame_seconds / size, float), np.asarray(heights / deviations, float)


def _agreement(first: Spectra, second: Spectra) -> Values:
    """Of two cross-spectra, in deviations. In a live room this shows more than any one lag."""
    products = first * second.conj()
    deviations = np.sqrt(_SMEARING * power(products).sum(axis=1) / 2)
    return np.asarray(products.real.sum(axis=1) / (deviations + TINY))
