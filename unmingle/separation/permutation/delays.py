"""The delay cue: a source's phase between two microphones turns steadily with frequency."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.dsp.arrays import TINY, Covariances, Frequencies, Orders
from unmingle.separation.permutation.applying import reordered

LONGEST_SECONDS = 0.006
"""The longest delay that is looked for: sound goes 2 m in it."""
_MOST_PAIRS = 6

Phases = NDArray[np.complex64]
"""(bins, sources, pairs of microphones)"""


@dataclass(frozen=True)
class Delays:
    """Each source's phases in each bin, in the bin's own order."""

    phases: Phases
    contrasts: Phases
    spacing_hz: float

    @classmethod
    def of(cls, covariances: Covariances, frequencies: Frequencies) -> Self:
        """Of many microphones, a few pairs say enough."""
        first, second = np.triu_indices(covariances.shape[-1], 1)
        pairs = np.unique(np.linspace(0, len(first) - 1, _MOST_PAIRS).round().astype(int))
        phases = phases_of(covariances[..., first[pairs], second[pairs]])
        return cls(phases, _contrasts(phases), frequencies[1])

    def scores(self, orders: Orders, trusted: slice = slice(None)) -> NDArray[np.float64]:
        """(bins, places, sources): how well each source's phases agree with each place's."""
        expected = _contrasts(self._expected(orders, trusted))
        # Seen as reals, the product is the real part of the complex inner product.
        scores = expected.view(np.float32) @ self.contrasts.view(np.float32).mT
        return scores.astype(np.float64)

    def _expected(self, orders: Orders, trusted: slice) -> Phases:
        """The phases of each place's response over the `trusted` bins, with sharper peaks."""
        bins = len(self.phases)
        length = fft.next_fast_len(2 * bins - 2)
        spectra = np.zeros((*self.phases.shape[1:], length), np.complex64)
        placed = reordered(self.phases[trusted], orders[trusted])
        spectra[..., :bins][..., trusted] = placed.transpose(1, 2, 0)
        responses = fft.ifft(spectra)
        reach = int(LONGEST_SECONDS * self.spacing_hz * length)
        responses[..., reach + 1 : length - reach] = 0
        responses *= np.abs(responses) ** 2
        return phases_of(fft.fft(responses)[..., :bins].transpose(2, 0, 1))


def phases_of(values: NDArray[np.complexfloating[Any, Any]]) -> Phases:
    """The same at unit magnitude."""
    return np.asarray(values * (1 / (np.abs(values) + TINY)), np.complex64)


def _contrasts(phases: Phases) -> Phases:
    """How a bin's sources differ from each other, scaled so that close microphones count too."""
    centred = phases - phases.mean(axis=1, keepdims=True)
    spread = (np.abs(centred) ** 2).sum(axis=(1, 2), keepdims=True) / phases.shape[1]
    return np.ascontiguousarray(centred / np.sqrt(spread + 0.5 * phases.shape[2]))
