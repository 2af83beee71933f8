"""Cuts the tracks into frames as their blocks go by, and gathers the frames' features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmingle.base.recording import Samples
from unmingle.diagnostics.assessor.circumstances import seats
from unmingle.diagnostics.assessor.spectral import FEATURES, SpectralMeter, Values
from unmingle.diagnostics.levels import FramePowers, frame_size, usual
from unmingle.schema.metrics import MethodFacts
from unmingle.separation.mixing import Mixing
from unmingle.separation.talkers.found import Talkers

_FRAMES = 512
"""In a chunk, which is about half a minute. The last may have half as many more."""


class Chunk(NamedTuple):
    """One of its frames is two of the level meter's."""

    features: Values
    """(sources, features, frames)"""
    powers: NDArray[np.float64]
    """(sources, frames)"""
    totals: NDArray[np.float64]
    """(frames,): with the background's."""


class Chunker:
    def __init__(
        self, mixing: Mixing, talkers: Talkers, method: MethodFacts, tracks: int, rate: int
    ) -> None:
        sources, self._frame, self._rate, self._taken = (
            talkers.present,
            2 * frame_size(rate),
            rate,
            0,
        )
        self._talkers, self._seats = talkers, seats(talkers, method)
        self._meter = SpectralMeter(mixing, sources, rate, self._frame)
        self._samples: Samples = np.empty((tracks, mixing.columns.shape[1], 0), np.float32)
        self._features = np.empty((sources, 0, FEATURES), np.float32)
        self._powers = np.empty((tracks, 0))
        self._weighed, self._energies = np.zeros((2, sources))

    def add(self, block: Samples, powers: FramePowers) -> Iterator[Chunk]:
        """Take in the next (tracks, samples, channels), and the level meter's new frames."""
        head, rest = np.split(block.mT, [self._frame - self._samples.shape[2]], axis=2)
        self._samples = np.concatenate([self._samples, head], axis=2)
        self._powers = np.hstack([self._powers, powers])
        if self._samples.shape[2] == self._frame:
            whole, tail = np.split(rest, [rest.shape[2] - rest.shape[2] % self._frame], axis=2)
            self._measure(self._samples, whole)
            self._samples = tail.copy()
        while self._features.shape[1] > 1.5 * _FRAMES:
            yield self._take(_FRAMES)

    def finish(self, powers: FramePowers) -> Chunk:
        """The last one, given the level meter's last frame."""
        self._measure(
            np.pad(self._samples, [(0, 0), (0, 0), (0, -self._samples.shape[2] % self._frame)])
        )
        self._powers = np.hstack([self._powers, powers, np.zeros((len(powers), 1))])
        return self._take(self._features.shape[1])

    def _measure(self, *pieces: Samples) -> None:
        shapes = ((*x.shape[:2], x.shape[2] // self._frame, self._frame) for x in pieces)
        found = (self._meter(x.reshape(shape)) for x, shape in zip(pieces, shapes, strict=True))
        self._features = np.concatenate([self._features, *found], axis=1)

    def _take(self, frames: int) -> Chunk:
        spectral, self._features = np.split(self._features, [frames], axis=1)
        powers, self._powers = np.split(self._powers, [2 * frames], axis=1)
        own, totals = powers[: len(spectral)], powers.sum(axis=0)
        levels = self._levels(own, totals).reshape(len(own), -1, frames, 2).swapaxes(2, 3)
        times = (self._taken + np.arange(frames) + 0.5) * self._frame / self._rate
        seated, self._taken = self._seats[..., self._talkers.cells(times)], self._taken + frames
        parts = spectral.mT, levels.reshape(len(own), -1, frames), seated
        features = np.hstack(parts, dtype=np.float32)
        pairs = (each.reshape(*each.shape[:-1], frames, 2).sum(axis=-1) for each in (own, totals))
        return Chunk(features, *pairs)

    def _levels(self, own: FramePowers, totals: FramePowers) -> NDArray[np.float64]:
        """(sources, 4, frames): against its usual level, the loudest one's, and the frame's total.

        The usual level is a mean over the chunks so far, in which a chunk weighs by its energy.
        """
        energies = own.sum(axis=1) + 1e-300
        self._weighed += energies * np.log([usual(each) + 1e-100 for each in own])
        self._energies += energies
        usuals = np.exp(self._weighed / self._energies)[:, None]
        ratios = own / usuals, own / usuals.max(), own / (totals + 1e-300), totals / usuals
        return np.asarray(np.log10(np.stack(ratios, axis=1).clip(1e-5, 1e3)) / 2 + 1)
