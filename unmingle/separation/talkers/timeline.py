"""What is heard in each cell of a recording, from whatever position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from unmingle.separation.talkers.directions import Values


@dataclass(frozen=True)
class Timeline:
    """One value for each cell of a recording."""

    masses: Values
    speech: Values
    """The chance that the loudest sound is speech."""
    levels: Values
    """In bels over the noise."""
    voices: Values
    """(cells, dimensions): the embeddings."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    @property
    def sound(self) -> Values:
        """The chance that some talker sounds."""
        masses = ndimage.uniform_filter1d(self.masses, 3)
        return np.asarray(self.speech * masses / (masses + 40))

    def __getitem__(self, cells: slice) -> "Timeline":
        return Timeline(*(each[cells] for each in vars(self).values()))
