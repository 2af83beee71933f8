"""Weighted prediction error (Nakatani and others, 2010), a block at a time.

In each bin, a frame's late echo is a linear function of earlier frames. The filter minimises the
error of that prediction, weighed by the inverse power of what it leaves.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import TINY, Spectra, adjoint, power
from unmingle.dsp.kernels.threads import in_blocks

_DELAY = 2
"""In frames. What comes sooner is the voice and its early reflections."""
_FEWEST_TAPS, _FEWEST_WEIGHTS = 5, 20
_ITERATIONS = 2
_FLOOR = 1e-3
"""Of a point's power, against its bin's mean in the block."""
_LOADING = 1e-6
_MEMORY_FRAMES = 2000
"""A frame's weight falls by e over so many later ones that sound, since people move."""
_BINS_AT_ONCE = 8


class Wpe:
    """Learns from each block that it is given, and predicts from some of the channels."""

    def __init__(self, bins: int, channels: int, predictors: Sequence[int]) -> None:
        self._predictors = list(predictors)
        self._taps = max(_FEWEST_TAPS, _FEWEST_WEIGHTS // len(predictors))
        self._size = size = self._taps * len(predictors)
        self._correlations = np.zeros((bins, size, size + channels), np.complex64)
        """Of the earlier frames: with themselves, and then with the present one."""
        self._filters = np.zeros((bins, channels, size), np.complex64)
        self._frames = 0.0

    @property
    def context(self) -> int:
        """So many frames must come before a block's own."""
        return _DELAY + self._taps - 1

    def late_echo(self, spectra: Spectra) -> Spectra:
        """That in each frame after the context. A silent frame has none."""
        own = spectra[..., self.context :]
        echo, sounding = np.zeros_like(own), np.flatnonzero(own.any(axis=(0, 1)))
        if not len(sounding):
            return echo
        kept = np.float32(np.exp(-len(sounding) / _MEMORY_FRAMES))
        self._correlations *= kept
        self._frames = float(kept * self._frames + len(sounding))
        # With no more frames than weights, a filter predicts the voice itself.
        trust = max(1 - (self._size / self._frames) ** 2, 0)
        windows = sliding_window_view(spectra[:, self._predictors], self._taps, axis=2).mT

        def predict(bins: slice) -> None:
            past = windows[bins].take(sounding, axis=3).reshape(-1, self._size, len(sounding))
            echo[bins, :, sounding] = trust * self._learn(bins, past, own[bins].take(sounding, 2))

        in_blocks(predict, len(spectra), _BINS_AT_ONCE)
        return echo

    def _learn(self, bins: slice, past: Spectra, present: Spectra) -> Spectra:
        """Returns the new filters' prediction."""
        both, size = adjoint(np.concatenate([past, present], axis=1)), self._size
        for _ in range(_ITERATIONS):
            powers = power(present - self._filters[bins] @ past).mean(axis=1, keepdims=True)
            weights = 1 / (powers + _FLOOR * powers.mean(axis=2, keepdims=True) + np.float32(TINY))
            correlations = self._correlations[bins] + (weights * past) @ both
            square, cross = np.split(correlations.astype(np.complex128), [size], axis=2)
            loading = _LOADING * np.einsum("fii->f", square).real / size + TINY
            square += loading[:, None, None] * np.eye(size)
            self._filters[bins] = adjoint(np.linalg.solve(square, cross))
        self._correlations[bins] = correlations
        return self._filters[bins] @ past
