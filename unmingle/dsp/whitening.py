"""Whitening (Cho and Yoo 2015, eq. 39), after which no constant depends on level or spacing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY, Columns, Frequencies, Spectra, adjoint
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import broadcast, in_lanes, padded
from unmingle.dsp.kernels.threads import block_size, in_blocks

_WEAKEST = 1e-7
"""A component is taken to have at least this share of the strongest one's power. Below it there is
only rounding noise, which must not be raised to full level."""


@dataclass(frozen=True)
class Whitening:
    """Takes each bin's channels to its strongest principal components, at unit power."""

    forward: Columns
    """(bins, components, channels): `z = D^(-1/2) E^H x`."""
    backward: Columns
    """(bins, channels, components): `x = E D^(1/2) z`, but for the components left out."""

    @classmethod
    def fit(cls, spectra: Spectra, components: int) -> Self:
        """Frames of digital silence don't count, so adding some changes nothing."""
        sounding = max(1, int(np.count_nonzero(spectra[::16].any(axis=(0, 1)))))

        def decompose(bins: slice) -> tuple[NDArray[np.float64], Columns]:
            x = spectra[bins].astype(np.complex128)
            powers, directions = np.linalg.eigh(x @ adjoint(x) / sounding)
            return powers[:, ::-1][:, :components], directions[..., ::-1][..., :components].copy()

        blocks = in_blocks(decompose, len(spectra), block_size(2 * spectra[0].nbytes))
        powers, directions = map(np.concatenate, zip(*blocks, strict=True))
        scales = np.sqrt(np.maximum(powers, _WEAKEST * powers[:, :1] + TINY))[:, None]
        return cls(adjoint(directions / scales), directions * scales)

    @property
    def channels(self) -> int:
        return int(self.backward.shape[1])

    def below(self, bins: int) -> Self:
        return type(self)(self.forward[:bins], self.backward[:bins])

    def __call__(self, spectra: Spectra) -> Spectra:
        """The whitened spectra, padded to whole lanes."""
        return mix(self.forward, spectra)


@dataclass(frozen=True)
class Mixture:
    """What a method learns from: whitened spectra, and where they came from."""

    spectra: Spectra
    whitening: Whitening
    frequencies: Frequencies

    @classmethod
    def whitened(cls, spectra: Spectra, frequencies: Frequencies, components: int) -> Self:
        whitening = Whitening.fit(spectra, components)
        return cls(whitening(spectra), whitening, frequencies)

    def strongest(self, components: int) -> Self:
        """The same with no more than so many components."""
        forward, backward = self.whitening.forward, self.whitening.backward
        whitening = Whitening(forward[:, :components], backward[..., :components])
        spectra = np.ascontiguousarray(self.spectra[:, :components])
        return replace(self, spectra=spectra, whitening=whitening)


def mix(matrices: Columns, spectra: Spectra) -> Spectra:
    """`matrices @ spectra` in each bin, padded to whole lanes."""
    matrices_, spectra = np.ascontiguousarray(matrices, np.complex64), padded(spectra)
    out = np.empty((*matrices.shape[:2], spectra.shape[2]), np.complex64)
    in_blocks(lambda bins: _mix(matrices_[bins], spectra[bins], out[bins]), len(out), 256)
    return out


@kernel
def _mix(matrices: NDArray[np.complex64], spectra: Spectra, out: Spectra) -> None:
    x, y = in_lanes(spectra), in_lanes(out)
    F, M, T = x.shape
    for f in range(F):
        for row in range(y.shape[1]):
            for t in range(T):
                product = broadcast(0j)
                for m in range(M):
                    product += matrices[f, row, m] * x[f, m, t]
                y[f, row, t] = product
