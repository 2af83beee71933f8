"""Makes the images sum to the mixture, by sharing out whatever a model left."""

import numpy as np

from unmingle.dsp.arrays import TINY, Images, Powers, Spectra
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import abs2, broadcast, in_lanes, real_scratch
from unmingle.dsp.kernels.threads import in_blocks


def completed(images: Images, spectra: Spectra) -> Images:
    """`images`, changed in place, and extended to the bins of `spectra` that they don't reach.

    The rest of a point goes to the sources by their power there. A bin above the images goes by
    their power in the top octave below it.
    """
    band = len(images)
    shares = np.empty((band, images.shape[1], images.shape[3]), np.float32)
    in_blocks(lambda bins: _share_rest(images[bins], spectra[bins], shares[bins]), band, 256)
    if band == len(spectra):
        return images
    whole = np.empty((len(spectra), *images.shape[1:]), np.complex64)
    whole[:band] = images
    top = shares[band // 2 :].mean(axis=0)
    np.multiply(top[:, None], spectra[band:, None], out=whole[band:])
    return whole


@kernel
def _share_rest(images: Images, spectra: Spectra, shares: Powers) -> None:
    y, x, share = in_lanes(images), in_lanes(spectra), in_lanes(shares)
    F, N, M, T = y.shape
    powers = real_scratch((N,))
    for f in range(F):
        for t in range(T):
            whole = broadcast(0.0)
            for n in range(N):
                powers[n] = broadcast(TINY)
                for m in range(M):
                    powers[n] += abs2(y[f, n, m, t])
                whole += powers[n]
            for n in range(N):
                share[f, n, t] = powers[n] / whole
            for m in range(M):
                rest = x[f, m, t]
                for n in range(N):
                    rest -= y[f, n, m, t]
                for n in range(N):
                    y[f, n, m, t] += share[f, n, t] * rest
