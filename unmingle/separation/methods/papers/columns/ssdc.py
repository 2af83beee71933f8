"""Single-source detection and clustering (Cho, Choi and Yoo 2011, section 3.1)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, Stage, unreported
from unmingle.dsp.arrays import TINY, Columns, Spectra
from unmingle.dsp.kernels.compiling import inlined, kernel
from unmingle.dsp.kernels.lanes import (
    Lanes,
    abs2,
    broadcast,
    complex_scratch,
    conj,
    fill,
    in_lanes,
    padded,
    real_scratch,
    sqrt,
    total,
    total_complex,
    whole_lanes,
)
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.dsp.whitening import Mixture
from unmingle.separation.methods.papers.columns.hierarchical import Hierarchical
from unmingle.separation.stages import MixingEstimate

_CHAIN = 64
"""Each bin starts from the one below it, in chains of this many bins that run side by side."""


@dataclass(frozen=True)
class Ssdc:
    """Keeps the points where one source sounds alone, and clusters their directions by k-means."""

    kept: float = 0.3
    """The share of pairs of frames that pass as single-source, in place of the paper's epsilon."""
    restarts: int = 3
    """Random starts of k-means, besides the paper's start from the bin below."""
    steps: int = 10

    def __call__(
        self,
        mixture: Mixture,
        sources: int,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> MixingEstimate:
        spectra, whitening = padded(mixture.spectra), mixture.whitening
        carry = whitening.forward @ np.roll(whitening.backward, 1, axis=0)
        draws = rng.random((len(spectra), self.restarts + 1, sources))

        def estimate(bins: slice) -> Columns:
            points, counts = single_source_points(spectra[bins], self.kept)
            starts = (draws[bins] * counts[:, None, None]).astype(np.int64)
            columns = cluster(points, starts, carry[bins], self.steps)
            for f in np.flatnonzero(counts < 2 * sources):
                columns[f] = Hierarchical().columns(spectra[bins][f], sources)
            return columns

        stage = Stage.ESTIMATING_MIXING
        chains = in_blocks(estimate, len(spectra), _CHAIN, progress=progress, stage=stage)
        return MixingEstimate(np.concatenate(chains))


def single_source_points(spectra: Spectra, kept: float) -> tuple[Spectra, NDArray[np.int64]]:
    """Each bin's points that pass the test of eq. 7, filled up with zeros, and how many they are.

    A lone source points the same way in frames t and t + 1. Eq. 7 checks the phases of that
    direction; the cosine between the two vectors checks the levels as well.
    """
    bins, channels, frames = spectra.shape
    cosines = np.empty((bins, frames), np.float32)
    _squared_cosines(spectra, np.roll(spectra, -1, axis=2), cosines)
    cosines[:, -1] = 0
    counts = (kept * np.count_nonzero(cosines, axis=1)).astype(np.int64)
    thresholds = np.sort(cosines)[np.arange(bins), -np.maximum(counts, 1)]
    points = np.zeros((bins, channels, whole_lanes(int(kept * frames) + 1)), np.complex64)
    _gather(spectra, cosines, thresholds, counts, points)
    return points, counts


@kernel
def _squared_cosines(spectra: Spectra, following: Spectra, out: NDArray[np.float32]) -> None:
    x, y, cosines = in_lanes(spectra), in_lanes(following), in_lanes(out)
    F, M, T = x.shape
    for f in range(F):
        for t in range(T):
            inner, xx, yy = broadcast(0j), broadcast(0.0), broadcast(0.0)
            for m in range(M):
                inner += conj(x[f, m, t]) * y[f, m, t]
                xx += abs2(x[f, m, t])
                yy += abs2(y[f, m, t])
            cosines[f, t] = abs2(inner) / (xx * yy + TINY)


@kernel
def _gather(
    spectra: Spectra,
    cosines: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    counts: NDArray[np.int64],
    points: Spectra,
) -> None:
    F, M, T = spectra.shape
    for f in range(F):
        found = 0
        for t in range(T):
            if cosines[f, t] >= thresholds[f] and found < counts[f]:
                for m in range(M):
                    points[f, m, found] = spectra[f, m, t]
                found += 1


@kernel
def cluster(points: Spectra, starts: NDArray[np.int64], carry: Columns, steps: int) -> Columns:
    """Each bin's best columns over several runs of k-means.

    `starts[f, run]` are the points at which a run starts. The first run starts instead from the
    bin below, if there is one, whose columns `carry[f]` takes into this bin's whitening.
    """
    F, M, _ = points.shape
    _, runs, N = starts.shape
    columns = np.empty((F, M, N), np.complex128)
    A = np.empty((M, N), np.complex64)
    for f in range(F):
        best = -1.0
        for run in range(runs):
            for m in range(M):
                for n in range(N):
                    if run or not f:
                        A[m, n] = points[f, m, starts[f, run, n]]
                    else:
                        A[m, n] = 0
                        for k in range(M):
                            A[m, n] += carry[f, m, k] * columns[f - 1, k, n]
            fit = _k_means(points, f, A, steps)
            if fit > best:
                best = fit
                for m in range(M):
                    for n in range(N):
                        columns[f, m, n] = A[m, n]
    return columns


@kernel
def _k_means(points: Spectra, f: int, A: NDArray[np.complex64], steps: int) -> float:
    """Move A's columns to raise the sum over points of `max_n |a_n^H x|^2 / |x|`, and return it.

    That is k-means on directions, weighted by magnitude. Eq. 10's mean ratio would let one point
    with a small reference channel pull a centroid anywhere.
    """
    x = in_lanes(points)
    M, N = A.shape
    inner, closeness = complex_scratch((N,)), real_scratch((N,))
    pull = complex_scratch((M, N))
    fit = 0.0
    for n in range(N):
        _normalise(A, n)
    for _ in range(steps):
        fill(pull, 0j)
        gathered = broadcast(0.0)
        for t in range(x.shape[2]):
            nearest, energy = broadcast(0.0), broadcast(TINY)
            for m in range(M):
                energy += abs2(x[f, m, t])
            for n in range(N):
                inner[n] = _inner(x, f, t, A, n)
                closeness[n] = abs2(inner[n])
                nearest = max(nearest, closeness[n])
            weight = 1 / sqrt(energy)
            gathered += weight * nearest
            for n in range(N):
                member = 1 - (nearest > closeness[n])
                for m in range(M):
                    pull[m, n] += x[f, m, t] * (inner[n] * (member * weight))
                weight -= member * weight  # A tie goes to the first.
        fit = total(gathered)
        for n in range(N):
            for m in range(M):
                # The small part of the old column keeps it in place if its cluster is empty.
                A[m, n] = total_complex(pull[m, n]) + 1e-6 * A[m, n]
            _normalise(A, n)
    return fit


@inlined
def _inner(x: Lanes, f: int, t: int, A: NDArray[np.complex64], n: int) -> Lanes:
    product = broadcast(0j)
    for m in range(len(A)):
        product += conj(x[f, m, t]) * A[m, n]
    return product


@inlined
def _normalise(A: NDArray[np.complex64], n: int) -> None:
    energy = 1e-60
    for m in range(len(A)):
        energy += float(A[m, n].real) ** 2 + float(A[m, n].imag) ** 2
    scale = 1 / np.sqrt(energy)
    for m in range(len(A)):
        A[m, n] *= scale
