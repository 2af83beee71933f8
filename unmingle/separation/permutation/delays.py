"""The TDOA cue: a source's phase between two microphones turns steadily with frequency."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.dsp.arrays import Covariances, Frequencies, Permutations
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS, phase_transform
from unmingle.separation.permutation.applying import permuted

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
        phases = phase_transform(covariances[..., first[pairs], second[pairs]])
        return cls(phases, _contrasts(phases), frequencies[1])

    def scores(
        self, permutations: Permutations, trusted: slice = slice(None)
    ) -> NDArray[np.float64]:
        """(bins, slots, sources): how well each source's phases agree with each slot's."""
        expected = _contrasts(self._expected(permutations, trusted))
        # Seen as reals, the product is the real part of the complex inner product.
        scores = expected.view(np.float32) @ self.contrasts.view(np.float32).mT
        return scores.astype(np.float64)

    def _expected(self, permutations: Permutations, trusted: slice) -> Phases:
        """The phases of each slot's response over the `trusted` bins, with sharper peaks."""
        bins = len(self.phases)
        length = fft.next_fast_len(2 * bins - 2)
        spectra = np.zeros((*self.phases.shape[1:], length), np.complex64)
        slotted = permuted(self.phases[trusted], permutations[trusted])
        spectra[..., :bins][..., trusted] = slotted.transpose(1, 2, 0)
        responses = fft.ifft(spectra)
        reach = int(MAX_TDOA_SECONDS * self.spacing_hz * length)
        responses[..., reach + 1 : length - reach] = 0
        responses *= np.abs(responses) ** 2
        return phase_transform(fft.fft(responses)[..., :bins].transpose(2, 0, 1))


def _contrasts(phases: Phases) -> Phases:
    """How a bin's sources differ from each other, scaled so that close microphones count too."""
    centred = phases - phases.mean(axis=1, keepdims=True)
    spread = (np.abs(centred) ** 2).sum(axis=(1, 2), keepdims=True) / phases.shape[1]
    return np.ascontiguousarray(centred / np.sqrt(spread + 0.5 * phases.shape[2]))
