"""One bin's chain of Metropolis-Hastings within Gibbs (Cho and Yoo 2015, algorithm 1).

The likelihood is laid out in `faces`. Here g indexes its G faces, and p its P subsets. Everything
computed for a face or a subset is kept in two rows, so that a move is undone by switching back.
"""

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import TINY
from unmingle.dsp.kernels.compiling import inlined, kernel
from unmingle.dsp.kernels.lanes import Lanes, abs2, broadcast, exp, in_lanes, log, real_array, total
from unmingle.separation.methods.papers.columns.faces import Faces

_Complex = NDArray[np.complex128]
_Indices = NDArray[np.int64]
_Singles = NDArray[np.float32]


@kernel
def run_chain(
    points: NDArray[np.complex64],
    sounding: _Singles,
    A: _Complex,
    steps: NDArray[np.float64],
    c: float,
    beta: float,
    equal_volumes: bool,
    faces: Faces,
    rng: np.random.Generator,
) -> tuple[_Complex, NDArray[np.float64], int]:
    """Each sweep's A and log-likelihood, and how many moves were accepted.

    `steps[sweep, n]` is the standard deviation of column n's proposal; at 0 the column is held.
    A Gaussian step, scaled back to unit length, is as likely as the step back, so the ratio of
    the likelihoods alone decides.
    """
    z, counted = in_lanes(points), in_lanes(sounding)
    subsets, members, opposite, in_subset, in_face = faces
    (M, N), G, P = A.shape, len(members), len(subsets)
    distances, exponents = real_array((2 * G, z.shape[1])), real_array((P,))
    normals, volumes = np.empty((2 * G, M), np.complex128), np.empty(2 * G)
    slopes, determinants = np.empty((2 * P, M), np.float32), np.empty(2 * P)
    offsets, rows = np.empty(2 * P, np.float32), np.empty((2 * P, M), np.int64)
    face_row, subset_row = 2 * np.arange(G), 2 * np.arange(P)
    basis, previous = np.empty((M, M), np.complex128), np.empty(M, np.complex128)

    def switch(n: int) -> None:
        for g in range(G):
            face_row[g] ^= in_face[n, g]
        for p in range(P):
            subset_row[p] ^= in_subset[n, p]

    def log_likelihood(moved: int) -> float:
        """After column `moved` has moved, or all of them if it is negative."""
        for g in range(G):
            if moved < 0 or in_face[moved, g]:
                row = face_row[g]
                volumes[row] = _normal(A, members, g, basis, normals, row)
                _measure(z, normals, row, c, distances)
        whole = height = 0.0
        for p in range(P):
            row = subset_row[p]
            if moved < 0 or in_subset[moved, p]:
                for k in range(M):
                    rows[row, k] = face_row[opposite[p, k]]
                    height = _squared_height(normals, rows[row, k], A, subsets[p, k])
                    slopes[row, k] = beta * np.float32(height) ** np.float32(-c / 2)
                determinants[row] = volumes[rows[row, M - 1]] * height
                offsets[row] = 0 if equal_volumes else -np.log(determinants[row])
            whole += determinants[row]
        shared = -np.log(whole) if equal_volumes else 0.0
        return _sum_over_frames(
            distances, counted, subset_row, rows, slopes, offsets, shared, exponents
        )

    samples, trace = np.empty((len(steps), M, N), np.complex128), np.empty(len(steps))
    current, accepted = log_likelihood(-1), 0
    for sweep in range(len(steps)):
        for n in range(N):
            if steps[sweep, n] > 0:
                _propose(A, n, steps[sweep, n], previous, rng)
                switch(n)
                proposed = log_likelihood(n)
                if rng.standard_exponential() > current - proposed:
                    current, accepted = proposed, accepted + 1
                else:
                    switch(n)
                    for m in range(M):
                        A[m, n] = previous[m]
            for m in range(M):
                samples[sweep, m, n] = A[m, n]
        trace[sweep] = current
    return samples, trace, accepted


@inlined
def _propose(
    A: _Complex, n: int, step: float, previous: _Complex, rng: np.random.Generator
) -> None:
    energy = 0.0
    for m in range(len(A)):
        previous[m] = A[m, n]
        A[m, n] += step * complex(rng.standard_normal(), rng.standard_normal())
        energy += abs2(A[m, n])
    for m in range(len(A)):
        A[m, n] *= 1 / np.sqrt(energy)


@inlined
def _normal(
    A: _Complex, members: _Indices, g: int, basis: _Complex, normals: _Complex, row: int
) -> float:
    """Gram-Schmidt: write face g's unit normal to `normals[row]`; return its squared volume."""
    M = len(A)
    volume = 1.0
    for k in range(M - 1):
        for m in range(M):
            basis[k, m] = A[m, members[g, k]]
        volume *= _orthonormalise(basis, k)
    farthest, least = 0, np.inf
    for m in range(M):
        within = 0.0
        for k in range(M - 1):
            within += abs2(basis[k, m])
        if within < least:
            farthest, least = m, within
    for m in range(M):
        basis[M - 1, m] = m == farthest
    _orthonormalise(basis, M - 1)
    for m in range(M):
        normals[row, m] = np.conj(basis[M - 1, m])
    return volume


@inlined
def _orthonormalise(basis: _Complex, k: int) -> float:
    """Against the rows above it. Returns the squared length that was left of row k."""
    M = len(basis)
    for j in range(k):
        along = 0j
        for m in range(M):
            along += np.conj(basis[j, m]) * basis[k, m]
        for m in range(M):
            basis[k, m] -= along * basis[j, m]
    energy = TINY
    for m in range(M):
        energy += abs2(basis[k, m])
    for m in range(M):
        basis[k, m] *= 1 / np.sqrt(energy)
    return energy


@inlined
def _squared_height(normals: _Complex, row: int, A: _Complex, n: int) -> float:
    height = 0j
    for m in range(len(A)):
        height += normals[row, m] * A[m, n]
    return float(abs2(height) + TINY)


@inlined
def _measure(z: Lanes, normals: _Complex, row: int, c: float, distances: Lanes) -> None:
    """`|h^H z[t]| ** c` for each frame."""
    for t in range(z.shape[1]):
        height = broadcast(0j)
        for m in range(len(z)):
            height += normals[row, m] * z[m, t]
        distances[row, t] = exp(c / 2 * log(abs2(height) + TINY))


@inlined
def _sum_over_frames(
    distances: Lanes,
    counted: Lanes,
    subset_row: _Indices,
    rows: _Indices,
    slopes: _Singles,
    offsets: _Singles,
    shared: float,
    exponents: Lanes,
) -> float:
    """Each frame's log of the sum over peaks, taken relative to its highest, and added up."""
    summed = broadcast(0.0)
    for t in range(len(counted)):
        highest = broadcast(-np.inf)
        for p, row in enumerate(subset_row):
            exponent = broadcast(offsets[row])
            for k in range(slopes.shape[1]):
                exponent -= slopes[row, k] * distances[rows[row, k], t]
            exponents[p] = exponent
            highest = max(highest, exponent)
        mass = broadcast(0.0)
        for p in range(len(subset_row)):
            mass += exp(exponents[p] - highest)
        summed += counted[t] * (highest + log(mass) + shared)
    return float(total(summed))
