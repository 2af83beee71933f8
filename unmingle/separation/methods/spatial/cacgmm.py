"""A complex angular central Gaussian mixture model (cACGMM) in each bin.

It gives each point to one source by its direction u alone (Ito, Araki and Nakatani, 2016). For a
source whose SCM is B, `p(u | B) = 1 / (det B (u^H B^-1 u)^M)`, up to a constant.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported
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
from unmingle.separation.methods.spatial.scms import Scms


@dataclass(frozen=True)
class Cacgmm:
    """`priors` give each source's weight at each point. Without them, the weights start equal."""

    scms: Scms

    def fit(
        self,
        spectra: Spectra,
        priors: Powers | None = None,
        steps: int = 1,
        progress: Progress = unreported,
    ) -> tuple["Cacgmm", Powers]:
        """The model after so many steps of EM, and the posteriors of the last E-step.

        With no `priors`, each bin learns one weight a source meanwhile.
        """
        scms, posteriors, _ = self._run(spectra, priors, steps, progress)
        return Cacgmm(scms), posteriors

    def predict(self, spectra: Spectra, priors: Powers | None = None) -> Powers:
        """Each source's posterior at each point. At a silent point all are zero."""
        return self._run(spectra, priors, 0, unreported)[1]

    def log_likelihood(self, spectra: Spectra, priors: Powers | None = None) -> float:
        """Of the points that aren't silent, up to a constant."""
        return float(self._run(spectra, priors, 0, unreported, scored=True)[2].sum())

    def _run(
        self,
        spectra: Spectra,
        priors: Powers | None,
        steps: int,
        progress: Progress,
        scored: bool = False,
    ) -> tuple[Scms, Powers, NDArray[np.float64]]:
        bins, channels, frames = spectra.shape
        scms, likelihoods = self.scms.copy(), np.zeros(bins if scored else 0)
        out = np.empty((bins, scms.shape[1], frames), np.float32)
        known, learn = hermitian.unrolled(channels), priors is None
        given = out if priors is None else priors

        def run(b: slice) -> None:
            _em(spectra[b], scms[b], given[b], learn, steps, known, out[b], likelihoods[b])

        in_blocks(run, bins, 256, progress=progress, stage=Stage.CLUSTERING)
        return scms, out, likelihoods


def weighted_scms(spectra: Spectra, weights: Powers) -> Scms:
    """The mean of `u u^H` under each source's weights."""
    bins, channels, _ = spectra.shape
    scms = np.empty((bins, weights.shape[1], channels, channels), np.complex64)
    in_blocks(lambda b: _weighted_scms(spectra[b], weights[b], scms[b]), bins, 256)
    return scms


@kernel
def _em(
    spectra: Spectra,
    scms: Scms,
    priors: Powers,
    learn: bool,
    steps: int,
    known: hermitian.Unrolled,
    posteriors: Powers,
    likelihoods: NDArray[np.float64],
) -> None:
    """With no `steps`, one E-step alone. `likelihoods` may be empty."""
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
            hermitian.condition(scms, f, n, M)
        for _ in range(max(steps, 1)):
            for n in range(N):
                hermitian.load(inverse, n, scms[f], n, M)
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
                    if steps:
                        mass[n] += share
                        hermitian.accumulate(scatter, n, share * closeness[n], outer, 0, M)
                if len(likelihoods):
                    likelihoods[f] += total(sounding * (log(evidence) + M * log(nearest)))
            for n in range(N if steps else 0):
                weight[n] = broadcast(total(mass[n]) + 0.016 * T)
                _store(scatter, n, M, scms, f)


@kernel
def _weighted_scms(spectra: Spectra, weights: Powers, scms: Scms) -> None:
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
            _store(scatter, n, M, scms, f)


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
def _store(scatter: Lanes, n: int, M: int, scms: Scms, f: int) -> None:
    for i in range(M):
        for j in range(i + 1):
            scms[f, n, i, j] = total_complex(scatter[n, i, j])
    hermitian.condition(scms, f, n, M)
