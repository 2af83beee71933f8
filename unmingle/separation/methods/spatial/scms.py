"""Spatial covariance matrices (SCMs): one a source and bin, between the whitened components."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Columns, Covariances, adjoint, traces
from unmingle.dsp.whitening import Whitening

Scms: TypeAlias = NDArray[np.complex64]
"""(bins, sources, components, components). Kernels keep them at unit trace."""

_SPREAD = 0.1


def scms_around(columns: Columns) -> Scms:
    """SCMs that favour these directions, but leave room for echoes."""
    outer = columns.mT[..., :, None] * columns.mT[..., None, :].conj()
    return np.ascontiguousarray(outer + _SPREAD * np.eye(columns.shape[1]), np.complex64)


def at_microphones(scms: Scms, whitening: Whitening) -> Covariances:
    """The covariances, at unit trace, that these SCMs of the lowest bins stand for."""
    backward = whitening.backward[: len(scms)]
    channels = backward.shape[1]
    covariances = np.empty((*scms.shape[:2], channels, channels), np.complex128)
    for source, each in enumerate(covariances.swapaxes(0, 1)):
        np.matmul(backward @ scms[:, source], adjoint(backward), out=each)
    covariances /= traces(covariances) + TINY**2
    return covariances


def whitened(covariances: Covariances, whitening: Whitening) -> Scms:
    """The SCMs of these covariances between the microphones."""
    forward = whitening.forward[:, None]
    return np.ascontiguousarray(forward @ covariances @ adjoint(forward), np.complex64)
