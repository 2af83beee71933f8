"""A complex angular central Gaussian mixture in each bin (Ito, Araki and Nakatani, 2016).

It gives each point to one source by its direction u alone. For a source of shape B,
`p(u | B) = 1 / (det B (u^H B^-1 u)^M)`.
"""

import numpy as np

from unmingle.base.progress import Progress, unreported
from unmingle.dsp.arrays import TINY, Powers, Spectra
from unmingle.dsp.kernels import hermitian
from unmingle.dsp.kernels.compiling import inlined, kernel
from unmingle.dsp.kernels.lanes import (
    Lanes,
    broadcast,
    complex_scratch,
    conj,
    exp,
    in_lanes,
    log,
    real_scratch,
    total,
    total_complex,
)
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.spatial.scms import Shapes


def cluster(
    spectra: Spectra,
    shapes: Shapes,
    priors: Powers | None,
    steps: int = 1,
    progress: Progress = unreported,
) -> Powers:
    """EM steps that change `shapes` in place. Returns each source's posterior at each point.

    With no `priors`, each bin learns one weight a source. A silent point has no posterior.
    """
    bins, channels, frames = spectra.shape
    out = np.empty((bins, shapes.shape[1], frames), np.float32)
    known, learn = hermitian.unrolled(channels), priors is None
    given = out if priors is None else priors

    def run(b: slice) -> None:
        _steps(spectra[b], shapes[b], given[b], learn, steps, known, out[b])

    in_blocks(run, bins, 256, progress=progress, stage="clustering")
    return out


def posteriors(spectra: Spectra, shapes: Shapes, priors: Powers | None) -> Powers:
    """Each source's posterior at each point, under shapes that stay as they are."""
    return cluster(spectra, shapes.copy(), priors)


def weighted_shapes(spectra: Spectra, weights: Powers) -> Shapes:
    """The mean of `u u^H` under each source's weights."""
    bins, channels, _ = spectra.shape
    shapes = np.empty((bins, weights.shape[1], channels, channels), np.complex64)
    in_blocks(lambda b: _weighted_shapes(spectra[b], weights[b], shapes[b]), bins, 256)
    return shapes


@kernel
def _steps(
    spectra: Spectra,
    shapes: Shapes,
    priors: Powers,
    learn: bool,
    steps: int,
    known: hermitian.Unrolled,
    posteriors: Powers,
) -> None:
    z, prior, posterior = in_lanes(spectra), in_lanes(priors), in_lanes(posteriors)
    F, N, T = posterior.shape
    M = hermitian.size(known, z.shape[1])
    outer, column, pivots = complex_scratch((1, M, M)), complex_scratch((M,)), real_scratch((M,))
    inverse, scatter = complex_scratch((N, M, M)), complex_scratch((N, M, M))
    scale, weight, mass = real_scratch((N,)), real_scratch((N,)), real_scratch((N,))
    closeness, joint = real_scratch((N,)), real_scratch((N,))
    for f in range(F):
        for n in range(N):
            weight[n] = broadcast(1.0)
            hermitian.condition(shapes, f, n, M)
        for _ in range(steps):
            hermitian.load(inverse, shapes, f, M)
            for n in range(N):
                hermitian.invert(inverse, n, M, column, pivots)
                logarithm = broadcast(0.0)
                for m in range(M):
                    logarithm += log(pivots[m])
                scale[n] = exp(logarithm * (1 / M))  # As if each determinant were 1.
                hermitian.clear(scatter, n, M)
                mass[n] = broadcast(0.0)
            for t in range(T):
                sounding = _direction(z, f, t, M, outer)
                nearest, evidence = broadcast(0.0), broadcast(0.0)
                for n in range(N):
                    form = scale[n] * hermitian.trace_of_product(inverse, n, outer, 0, M)
                    closeness[n] = 1 / max(form, 1e-8)
                    nearest = max(nearest, closeness[n])
                for n in range(N):
                    ratio = max(closeness[n] * (1 / nearest), 10 ** (-16 / M))
                    density = weight[n] if learn else prior[f, n, t]
                    for _ in range(M):
                        density *= ratio
                    joint[n] = density
                    evidence += density
                for n in range(N):
                    share = joint[n] * (sounding / evidence)
                    posterior[f, n, t] = share
                    mass[n] += share
                    hermitian.accumulate(scatter, n, share * closeness[n], outer, 0, M)
            for n in range(N):
                weight[n] = broadcast(total(mass[n]) + 0.016 * T)
                _store(scatter, n, M, shapes, f)


@kernel
def _weighted_shapes(spectra: Spectra, weights: Powers, shapes: Shapes) -> None:
    z, weight = in_lanes(spectra), in_lanes(weights)
    (F, N, T), M = weight.shape, z.shape[1]
    outer, scatter = complex_scratch((1, M, M)), complex_scratch((N, M, M))
    for f in range(F):
        for n in range(N):
            hermitian.clear(scatter, n, M)
        for t in range(T):
            _direction(z, f, t, M, outer)
            for n in range(N):
                hermitian.accumulate(scatter, n, weight[f, n, t], outer, 0, M)
        for n in range(N):
            _store(scatter, n, M, shapes, f)


@inlined
def _direction(z: Lanes, f: int, t: int, M: int, outer: Lanes) -> Lanes:
    """Write `u u^H` to `outer[0]`. Returns 1, or 0 where the point is silent."""
    energy = hermitian.energy(z, f, t, M)
    scale = 1 / (energy + TINY)
    for i in range(M):
        scaled = z[f, i, t] * scale
        for j in range(i + 1):
            outer[0, i, j] = scaled * conj(z[f, j, t])
    return energy > 1e-12


@inlined
def _store(scatter: Lanes, n: int, M: int, shapes: Shapes, f: int) -> None:
    for i in range(M):
        for j in range(i + 1):
            shapes[f, n, i, j] = total_complex(scatter[n, i, j])
    hermitian.condition(shapes, f, n, M)
