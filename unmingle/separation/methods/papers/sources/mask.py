"""Binary masking, which takes it that only one source sounds at each point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import Columns, Spectra, adjoint
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import abs2, broadcast, in_lanes, padded, real_scratch
from unmingle.dsp.kernels.threads import in_blocks


@dataclass(frozen=True)
class BinaryMask:
    """Gives each point to the source whose column is nearest: `s_n = a_n^H x`, and the others 0.

    What lies across that column is left over. The engine shares that by power, so it goes to the
    same source, whose image is then the whole point.
    """

    def __call__(
        self, spectra: Spectra, columns: Columns, *, progress: Progress = unreported
    ) -> Spectra:
        bins, _, sources = columns.shape
        x, rows = padded(spectra), np.ascontiguousarray(adjoint(columns), np.complex64)
        out = np.empty((bins, sources, x.shape[2]), np.complex64)

        def estimate(block: slice) -> None:
            _nearest_projection(x[block], rows[block], out[block])

        in_blocks(estimate, bins, 64, progress=progress, stage=Stage.SEPARATING)
        return out[..., : spectra.shape[2]]


@kernel
def _nearest_projection(spectra: Spectra, rows: NDArray[np.complex64], out: Spectra) -> None:
    x, s = in_lanes(spectra), in_lanes(out)
    F, N, T = s.shape
    closeness = real_scratch((N,))
    for f in range(F):
        for t in range(T):
            nearest = broadcast(0.0)
            for n in range(N):
                projection = broadcast(0j)
                for m in range(x.shape[1]):
                    projection += rows[f, n, m] * x[f, m, t]
                s[f, n, t] = projection
                closeness[n] = abs2(projection)
                nearest = max(nearest, closeness[n])
            unclaimed = broadcast(1.0)
            for n in range(N):
                chosen = unclaimed * (1 - (nearest > closeness[n]))
                unclaimed -= chosen  # A tie goes to the first.
                s[f, n, t] = chosen * s[f, n, t]
