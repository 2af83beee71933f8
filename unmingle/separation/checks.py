"""Checks what a stage returns. Users write stages, and kernels check no index and no NaN."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from unmingle.base.errors import InputError
from unmingle.base.progress import Progress
from unmingle.dsp.arrays import Columns, Images, Permutations, Spectra
from unmingle.dsp.whitening import Mixture
from unmingle.schema.metrics import SamplerFacts
from unmingle.separation.stages import (
    Aligner,
    Cues,
    MixingEstimate,
    MixingEstimator,
    SourceEstimator,
)

Scalar = TypeVar("Scalar", np.complex64, np.complex128, np.int64)

_LARGEST = 1e18
"""Single precision holds the sum of a point's squares, over all sources, up to this."""
_UNIT = 1.001


def estimate_mixing(
    estimator: MixingEstimator,
    mixture: Mixture,
    sources: int,
    rng: np.random.Generator,
    progress: Progress,
) -> MixingEstimate:
    stage = _Stage("mixing estimator", estimator)
    estimate = estimator(mixture, sources, rng=rng, progress=progress)
    columns = stage.columns(estimate, (*mixture.spectra.shape[:2], sources))
    return MixingEstimate(columns, stage.diagnostics(estimate))


def estimate_sources(
    estimator: SourceEstimator, spectra: Spectra, columns: Columns, progress: Progress
) -> Spectra:
    bins, _, frames = spectra.shape
    axes = "bins, sources, frames", (bins, columns.shape[2], frames)
    estimates = estimator(spectra, columns, progress=progress)
    return _Stage("source estimator", estimator).array("sources", estimates, np.complex64, *axes)


def align(
    aligner: Aligner, cues: Cues, rng: np.random.Generator, progress: Progress
) -> Permutations:
    stage, (bins, sources, _) = _Stage("aligner", aligner), cues.shares.shape
    returned = aligner(cues, rng=rng, progress=progress)
    permutations = stage.array("orders", returned, np.int64, "bins, sources", (bins, sources))
    for f in np.flatnonzero((np.sort(permutations) != np.arange(sources)).any(axis=1)):
        raise stage.error(
            f"the order {permutations[f].tolist()} for bin {f}. "
            f"Each must hold every number from 0 to {sources - 1} once."
        )
    return permutations


def checked_images(
    role: str, stage: object, images: object, sources: int, block: tuple[int, ...]
) -> Images:
    """What a stage returned as the images of a block of this shape."""
    bins, channels, frames = block
    axes = "bins, sources, channels, frames", (bins, sources, channels, frames)
    return _Stage(role, stage).array("images", images, np.complex64, *axes)


@dataclass(frozen=True)
class _Stage:
    """The stage whose result is being checked, for the errors to name."""

    role: str
    stage: object

    def error(self, what: str) -> InputError:
        name = getattr(self.stage, "__name__", type(self.stage).__name__)
        return InputError("invalid_stage", f"The {self.role} {name} returned {what}")

    def attribute(self, result: object, name: str) -> Any:
        try:
            return getattr(result, name)
        except AttributeError as error:
            raise self.error(f"a {type(result).__name__}, which has no `{name}`.") from error

    def array(
        self, what: str, value: object, dtype: type[Scalar], axes: str, shape: tuple[int, ...]
    ) -> NDArray[Scalar]:
        """`value` as a kernel takes it. Only its layout and precision are mended."""
        wanted = f"({axes}), here {shape}"
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise self.error(f"{what} that are no array. They must be {wanted}.") from error
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            raise self.error(f"{what} of type {array.dtype}. They must be {np.dtype(dtype)}.")
        if array.shape != shape:
            raise self.error(f"{what} of shape {array.shape}. They must be {wanted}.")
        with np.errstate(over="ignore"):
            array = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
        parts = array.view(array.real.dtype)
        if not -_LARGEST < parts.min() <= parts.max() < _LARGEST:
            raise self.error(f"{what} that hold a NaN, an infinity or a value over {_LARGEST:g}.")
        return array

    def columns(self, result: object, shape: tuple[int, ...]) -> Columns:
        """A shorter column is let through, since a silent bin has no direction."""
        returned = self.attribute(result, "columns")
        columns = self.array("columns", returned, np.complex128, "bins, channels, sources", shape)
        if (longest := np.linalg.norm(columns, axis=1).max()) > _UNIT:
            raise self.error(f"a column of length {longest:.4g}. Columns must have unit length.")
        return columns

    def diagnostics(self, result: object) -> dict[str, Any]:
        """Those that the metrics have a place for."""
        try:
            sampler = self.attribute(result, "diagnostics").get("sampler")
            return {"sampler": SamplerFacts.model_validate(sampler).model_dump()} if sampler else {}
        except (AttributeError, ValidationError) as error:
            raise self.error(f"diagnostics that can't be reported: {error}") from error
