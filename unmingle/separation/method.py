"""What every method does: learn a model from excerpts, then apply it block by block."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Columns, Covariances, Frequencies, Images, Spectra
from unmingle.schema.metrics import Kind


@dataclass(frozen=True)
class BlockResult:
    """What a model made of one block."""

    images: Images
    """What they leave of the block is shared among them afterwards."""
    sources: Sequence[int] | None = None
    """Whose images those are, if not everyone's. The others are silent in this block."""
    state: object = None
    """Given back to the model with the next block."""


class Model(ABC):
    """All that is learned from a recording. Applying it doesn't change it."""

    @property
    @abstractmethod
    def columns(self) -> Columns:
        """At the microphones, at unit length."""

    @property
    def covariances(self) -> Covariances | None:
        """The SCMs at the microphones, if the model has any."""
        return None

    @property
    def diagnostics(self) -> Mapping[str, Any]:
        """Fields of the metrics."""
        return {}

    def kind(self, source: int) -> Kind:
        return "speech"

    @abstractmethod
    def apply(self, block: Spectra, state: object, *, progress: Progress) -> BlockResult:
        """Separate the next frames, which fill whole lanes. The first block's `state` is None."""


@runtime_checkable
class Method(Protocol):
    def fit(
        self,
        excerpts: Spectra,
        frequencies: Frequencies,
        *,
        sources: int,
        rank: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Model:
        """Learn from whole lanes of frames, whose channels carry `rank` different signals."""
