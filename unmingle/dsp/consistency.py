"""Mixture consistency (Wisdom and others, 2019): estimates are made to sum to the mixture.

Whatever they leave of it goes to the sources by their power there.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Images, Powers, Spectra
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import abs2, broadcast, in_lanes
from unmingle.dsp.kernels.threads import block_size, in_blocks

Scalar = TypeVar("Scalar", np.float32, np.complex64)


@kernel
def enforce_mixture_consistency(
    estimates: NDArray[Scalar], mixture: NDArray[Scalar], shares: Powers
) -> None:
    """In place, on (bins, sources, channels, frames) estimates, real or complex.

    `mixture` has no axis of sources, and `shares`, which sum to 1, have none of channels.
    """
    F, N, M, T = estimates.shape
    rest = np.empty(T, mixture.dtype)
    for f in range(F):
        for m in range(M):
            for t in range(T):
                rest[t] = mixture[f, m, t]
            for n in range(N):
                for t in range(T):
                    rest[t] -= estimates[f, n, m, t]
            for n in range(N):
                for t in range(T):
                    estimates[f, n, m, t] += shares[f, n, t] * rest[t]


def make_consistent(images: Images, spectra: Spectra) -> Powers:
    """Change the images in place, and return each one's share of the power at each point."""
    shares = np.empty((*images.shape[:2], images.shape[3]), np.float32)

    def enforce(bins: slice) -> None:
        _power_shares(images[bins], shares[bins])
        enforce_mixture_consistency(images[bins], spectra[bins], shares[bins])

    in_blocks(enforce, len(images), block_size(images[0].nbytes))
    return shares


@kernel
def _power_shares(images: Images, shares: Powers) -> None:
    y, share = in_lanes(images), in_lanes(shares)
    F, N, M, T = y.shape
    for f in range(F):
        for t in range(T):
            whole = broadcast(0.0)
            for n in range(N):
                power = broadcast(TINY)
                for m in range(M):
                    power += abs2(y[f, n, m, t])
                share[f, n, t] = power
                whole += power
            for n in range(N):
                share[f, n, t] /= whole
