"""A source's shape is its covariance in one bin, between the whitened components."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Columns, Covariances, adjoint
from unmingle.dsp.whitening import Whitening

Shapes: TypeAlias = NDArray[np.complex64]
"""(bins, sources, components, components). Kernels keep them at unit trace."""

_SPREAD = 0.1


def around_columns(columns: Columns) -> Shapes:
    """Shapes that favour these directions, but leave room for echoes."""
    outer = columns.mT[..., :, None] * columns.mT[..., None, :].conj()
    return np.ascontiguousarray(outer + _SPREAD * np.eye(columns.shape[1]), np.complex64)


def at_microphones(shapes: Shapes, whitening: Whitening) -> Covariances:
    """The covariances, at unit trace, that these shapes of the lowest bins stand for."""
    backward = whitening.backward[: len(shapes)]
    channels = backward.shape[1]
    covariances = np.empty((*shapes.shape[:2], channels, channels), np.complex128)
    for source, each in enumerate(covariances.swapaxes(0, 1)):
        np.matmul(backward @ shapes[:, source], adjoint(backward), out=each)
    covariances /= np.einsum("fnii->fn", covariances).real[..., None, None] + TINY**2
    return covariances


def whitened(covariances: Covariances, whitening: Whitening) -> Shapes:
    """The shapes of these covariances between the microphones."""
    forward = whitening.forward[:, None]
    return np.ascontiguousarray(forward @ covariances @ adjoint(forward), np.complex64)
