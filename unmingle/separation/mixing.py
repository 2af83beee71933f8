"""What a method learned about how each source reaches the microphones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from unmingle.separation.arrays import Columns, Covariances, Frequencies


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

    def reordered(self, order: Sequence[int]) -> Self:
        """The same with source `order[n]` in place n."""
        covariances = None if self.covariances is None else self.covariances[:, order]
        return replace(self, columns=self.columns[..., order], covariances=covariances)
