"""What every method does: learn a model from excerpts, then apply it block by block."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Columns, Covariances, Images, Spectra
from unmingle.schema.metrics import Start
from unmingle.separation.excerpts import Excerpts
from unmingle.separation.talkers.found import Talkers, Times


@dataclass(frozen=True)
class BlockResult:
    """What a model made of one block."""

    images: Images
    """What they leave of the block is shared among them afterwards."""
    sources: Sequence[int] | None = None
    """Whose images those are, if not every talker's: talkers' numbers, and perhaps `BACKGROUND`.

    The others are silent in this block."""
    state: object = None
    """Given back to the model with the next block."""


class Model(ABC):
    """All that is learned from a recording. Applying it doesn't change it."""

    has_background: bool = False
    """Whether there is a track for all that is no talker."""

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

    @property
    def has_noise(self) -> bool:
        """Whether it heard any. If not, its background stays silent."""
        return False

    @property
    def start(self) -> Start:
        """What the positions were learned from."""
        return "bins"

    @property
    def refined(self) -> bool:
        return False

    @property
    def tonal(self) -> bool:
        """Whether it found the sound to be held notes, which no voice is taken for."""
        return False

    @abstractmethod
    def apply(
        self, block: Spectra, times: Times, state: object, *, progress: Progress
    ) -> BlockResult:
        """Separate the next frames, which fill whole lanes. The first block's `state` is None."""


@runtime_checkable
class Method(Protocol):
    def fit(
        self, excerpts: Excerpts, talkers: Talkers, *, rng: np.random.Generator, progress: Progress
    ) -> Model:
        """Learn how each of the talkers who are present reaches the microphones."""
