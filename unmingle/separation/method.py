"""What every method does: learn a model from excerpts, then apply it block by block."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np

from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Columns, Covariances, Frequencies, Images, Spectra


class Model(Protocol):
    """All that is learned from a recording, with its whitening and the order of its sources."""

    @property
    def columns(self) -> Columns:
        """At the microphones, at unit length."""

    @property
    def covariances(self) -> Covariances | None: ...

    @property
    def diagnostics(self) -> Mapping[str, Any]: ...

    def apply(self, block: Spectra, *, progress: Progress) -> Images:
        """The images of a block of frames, whose count must fill whole lanes.

        What they leave of the block is shared among them afterwards.
        """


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
