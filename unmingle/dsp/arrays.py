"""The arrays that stages pass to each other, and their axes.

bins        frequencies of the STFT, from 0 Hz up; always the first axis
frames      times of the STFT; always the last axis, so that kernels vectorise over it
channels    microphones, or after whitening the principal components that stand for them
sources     talkers, in each bin's own order until the permutations are aligned
slots       the sources in the order that all bins share after that

Inside kernels the papers' letters are used: f, t, m and n index the first four axes, of sizes F, T,
M and N. In one bin, x = A s.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Spectra: TypeAlias = NDArray[np.complex64]
"""(bins, channels, frames) for a mixture, (bins, sources, frames) for its sources."""

Images: TypeAlias = NDArray[np.complex64]
"""(bins, sources, channels, frames): each source as every channel heard it."""

Powers: TypeAlias = NDArray[np.float32]
"""(bins, sources, frames): each source's power at each point, or its posterior there."""

Columns: TypeAlias = NDArray[np.complex128]
"""(bins, channels, sources): each bin's mixing matrix."""

Covariances: TypeAlias = NDArray[np.complex128]
"""(bins, sources, channels, channels): each source's spatial covariance matrix (SCM)."""

Permutations: TypeAlias = NDArray[np.int64]
"""(bins, sources): `permutations[f, n]` is where bin f keeps the source that belongs in slot n."""

Frequencies: TypeAlias = NDArray[np.float64]
"""(bins,), in Hz, evenly spaced from 0."""

TINY = 1e-20
"""Keeps silence from dividing by zero. Audio is brought to unit level first, so it is far below
any sound."""


def adjoint(matrices: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The conjugate transpose of each matrix in a stack."""
    return matrices.conj().swapaxes(-1, -2)


def traces(matrices: NDArray[np.complexfloating[Any, Any]]) -> NDArray[np.float64]:
    """Of (bins, sources) Hermitian matrices, in a shape by which those can be divided."""
    return np.asarray(np.einsum("fnii->fn", matrices).real[..., None, None])


def unit_columns(columns: Columns) -> Columns:
    """The same directions at unit length."""
    return np.asarray(columns / (np.linalg.norm(columns, axis=-2, keepdims=True) + TINY))


def principal_columns(covariances: Covariances) -> Columns:
    """Each covariance's principal direction, by the power method."""
    directions = []
    for first in range(0, len(covariances), 256):  # So that no copy of them all is made.
        powers = covariances[first : first + 256]
        for _ in range(4):
            powers = powers @ powers
        longest = np.einsum("fnii->fni", powers).real.argmax(axis=2)
        directions.append(np.take_along_axis(powers, longest[..., None, None], 3)[..., 0])
    return unit_columns(np.concatenate(directions).mT)


def power(spectra: NDArray[np.complex64]) -> NDArray[np.float32]:
    """The squared magnitude of each point."""
    magnitudes = np.abs(spectra)
    return np.square(magnitudes, out=magnitudes)


def energies(images: Images) -> NDArray[np.float32]:
    """(tracks, frames)"""
    parts = images.view(np.float32)
    squares = np.einsum("fnmt,fnmt->nt", parts, parts)
    return np.asarray(squares[:, ::2] + squares[:, 1::2])


def total_power(spectra: Spectra) -> NDArray[np.float32]:
    """(bins, frames): summed over the channels."""
    parts = np.ascontiguousarray(spectra).view(np.float32)
    squares = np.einsum("fmt,fmt->ft", parts, parts)
    return np.asarray(squares[:, ::2] + squares[:, 1::2])
