"""What a method learned about how each source reaches the microphones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unmingle.dsp.arrays import Columns, Covariances, Frequencies


@dataclass(frozen=True)
class Mixing:
    """One entry for each bin from 0 Hz up to the last that holds sound."""

    frequencies: Frequencies
    window: int
    """The STFT's window, in samples."""
    columns: Columns
    """At unit length. For a method with covariances, these are their principal directions."""
    covariances: Covariances | None = None
    """At unit trace."""

    def padded(self, sources: int) -> Self:
        """The same with zeros for spare sources, up to so many in all."""
        if sources == self.columns.shape[2]:
            return self
        none, spare = (0, 0), (0, sources - self.columns.shape[2])
        covariances = self.covariances
        if covariances is not None:
            covariances = np.pad(covariances, [none, spare, none, none])
        columns = np.pad(self.columns, [none, none, spare])
        return replace(self, columns=columns, covariances=covariances)

    def reordered(self, order: Sequence[int]) -> Self:
        """The same with source `order[n]` in slot n."""
        covariances = None if self.covariances is None else self.covariances[:, order]
        return replace(self, columns=self.columns[..., order], covariances=covariances)
