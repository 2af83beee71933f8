"""The full-rank model `z ~ N(0, sum_n v_n R_n)` (Duong, Vincent and Gribonval, 2010).

v is a source's variance at a point, and R its SCM in the bin. In the kernels S is that sum,
`y = S^-1 z`, and `D = y y^H - S^-1` is the gradient of the log-likelihood with respect to S.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Columns, Images, Powers, Spectra, total_power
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

QUIETEST = 1e-9
"""The least variance. Whitened spectra have unit power."""
_BINS_AT_ONCE = 64
"""They stay in the cache through several steps, in which they are smoothed among themselves."""

Smoothing: TypeAlias = tuple[float, float]
"""The weight of each neighbouring bin, and of each neighbouring frame, in a log variance."""


class Bounds(NamedTuple):
    """On a variance, in each bin."""

    least: NDArray[np.float32]
    most: NDArray[np.float32]


@dataclass
class FullRank:
    """The model of one block of whitened spectra, as far as it is fitted.

    It has a class for each position. A track is the sum of one class or more.
    """

    spectra: Spectra
    scms: Scms
    log_variances: Powers
    sounding: NDArray[np.float32]
    """(classes, frames): 1, or 0 where the class has no variance. Some class sounds in each."""
    track_of_class: NDArray[np.intp]
    prior_scms: Scms
    prior_frames: float = 0
    """Each SCM is estimated as if so many more frames had shown its prior."""
    bounds: Bounds | None = None
    """Those of the last class."""

    @classmethod
    def from_posteriors(
        cls,
        spectra: Spectra,
        scms: Scms,
        posteriors: Powers,
        floor: float,
        *,
        sounding: NDArray[np.float32] | None = None,
        track_of_class: NDArray[np.intp] | None = None,
        prior_frames: float = 0,
        bounds: Bounds | None = None,
    ) -> Self:
        """By default each class is a track, and may sound in every frame."""
        variances = (posteriors + floor) * total_power(spectra)[:, None] + QUIETEST
        return cls(
            spectra,
            scms.copy(),
            np.log(variances, dtype=np.float32),
            np.ones(posteriors.shape[1:], np.float32) if sounding is None else sounding,
            np.arange(scms.shape[1]) if track_of_class is None else track_of_class,
            scms,
            prior_frames,
            bounds,
        )

    @property
    def tracks(self) -> int:
        return int(self.track_of_class.max()) + 1

    @property
    def first_talker(self) -> int:
        """The track before it, if there is one, is the background."""
        return int(self.bounds is not None)

    def step(self, smoothing: Smoothing = (0.0, 0.0), scms: Sequence[bool] = (True,)) -> None:
        """Steps of EM, each from the variances as `smooth` would leave them.

        `scms` says for each whether the SCMs change too, which is much slower.
        With more components each one says less about v, so a step is over-relaxed further.
        """
        bins, components, _ = self.spectra.shape
        known, over_relaxation = hermitian.unrolled(components), 0.7 + 0.4 * components
        bounds = self._log_bounds()

        def step(b: slice) -> None:
            model = self.spectra[b], self.scms[b], self.log_variances[b], self.sounding
            prior = self.prior_scms[b], float(self.prior_frames)
            for learn in scms:
                _smooth(self.log_variances[b], smoothing, bounds[b])
                _step(*model, learn, *prior, known, over_relaxation)

        in_blocks(step, bins, _BINS_AT_ONCE)

    def variance_shares(self) -> Powers:
        """Each class's share of the variance at each point."""
        log_v, shares = self.log_variances, np.empty_like(self.log_variances)
        in_blocks(lambda b: _shares(log_v[b], self.sounding, shares[b]), len(shares), 512)
        return shares

    def by_track(self, values: Powers) -> Powers:
        """The sums of the classes' values."""
        whose = np.arange(self.tracks)[:, None] == self.track_of_class
        return np.asarray(whose.astype(np.float32) @ values)

    def suppress_inactive(self, priors: Powers, threshold: float, exponent: float) -> None:
        """Lower the variances of those whose prior is under a share of the likeliest one's."""
        log_v = self.log_variances
        in_blocks(lambda b: _suppress(log_v[b], priors[b], threshold, exponent), len(priors), 512)

    def floor_variances(self, priors: Powers, floor: float) -> None:
        """Add this share of each point's variance to the classes, by their priors."""
        log_v = self.log_variances
        in_blocks(lambda b: _floor(log_v[b], self.sounding, priors[b], floor), len(priors), 512)

    def smooth(self, smoothing: Smoothing) -> None:
        _smooth(self.log_variances, smoothing, self._log_bounds())

    def follow(self, courses: NDArray[np.float32], weight: float) -> None:
        """Draw the log variances towards these (classes, frames), where several tracks sound.

        Each class keeps its mean in each bin, which is its spectrum.
        """
        drawn = self.sounding * ((self.by_track(self.sounding) > 0).sum(axis=0) > 1)
        gaps = courses - self.log_variances
        gaps -= (np.einsum("fnt,nt->fn", gaps, drawn) / drawn.sum(axis=1).clip(1))[..., None]
        gaps *= weight * drawn
        self.log_variances += gaps

    def part(self, bins: int, frames: slice) -> "FullRank":
        """A copy of the lowest bins in whole lanes of frames, with the classes that sound there."""
        kept = np.flatnonzero(self.sounding[:, frames].any(axis=1))
        return FullRank(
            self.spectra[:bins, :, frames].copy(),
            scms := self.scms[:bins].take(kept, 1),
            self.log_variances[:bins, :, frames].take(kept, 1),
            self.sounding[kept, frames],
            np.unique(self.track_of_class[kept], return_inverse=True)[1],
            scms,
        )

    def uncertainties(self, backward: Columns) -> tuple[Powers, Powers]:
        """Each track's variance at the channels, and what the spectra leave unknown of it.

        Both are over the sum of the whitened variances.
        """
        outputs = backward[:, None].astype(np.complex64) @ self.scms
        powers = np.einsum("fnij,fij->fn", outputs, backward.conj()).real.astype(np.float32)
        forms, known = outputs.conj().mT @ outputs, hermitian.unrolled(self.scms.shape[2])
        prior, posterior = np.zeros((2, *self.log_variances.shape), np.float32)

        def estimate(b: slice) -> None:
            model = self.spectra[b], self.scms[b], self.log_variances[b], self.sounding
            _uncertainties(*model, powers[b], forms[b], known, prior[b], posterior[b])

        in_blocks(estimate, len(prior))
        return self.by_track(prior), self.by_track(posterior)

    def images(self, backward: Columns) -> Images:
        """Each track's Wiener filter, `sum_n v_n R_n S^-1 z`, taken `backward` to the channels."""
        bins, _, frames = self.spectra.shape
        images = np.zeros((bins, self.tracks, backward.shape[1], frames), np.complex64)
        self.add_images(backward, images)
        return images

    def add_images(self, backward: Columns, images: Images) -> None:
        known = hermitian.unrolled(self.spectra.shape[1])

        def estimate(b: slice) -> None:
            outputs = backward[b, None].astype(np.complex64) @ self.scms[b]
            model = self.spectra[b], self.scms[b], self.log_variances[b], self.sounding
            _wiener(*model, outputs, self.track_of_class, known, images[b])

        in_blocks(estimate, len(images))

    def _log_bounds(self) -> NDArray[np.float32]:
        """(bins, 2)"""
        if self.bounds:
            return np.log(np.stack(self.bounds, axis=1), dtype=np.float32)
        return np.full((len(self.scms), 2), (-np.inf, np.inf), np.float32)


@kernel
def _smooth(values: Powers, smoothing: Smoothing, bounds: NDArray[np.float32]) -> None:
    """Mix each value with the points around it, and hold the last class's within the bounds."""
    (F, N, T), (across_bins, across_frames) = values.shape, smoothing
    row, below = np.empty(T + 2, np.float32), values[0].copy()
    b, b0 = np.float32(across_bins), np.float32(1 - 2 * across_bins)
    a, a0 = np.float32(across_frames), np.float32(1 - 2 * across_frames)
    for f in range(F):
        above = min(f + 1, F - 1)
        for n in range(N):
            for t in range(T):
                row[t + 1] = b0 * values[f, n, t] + b * (below[n, t] + values[above, n, t])
                below[n, t] = values[f, n, t]
            row[0], row[T + 1] = row[1], row[T]
            for t in range(T):
                values[f, n, t] = a0 * row[t + 1] + a * (row[t] + row[t + 2])
        least, most = bounds[f, 0], bounds[f, 1]
        for t in range(T):
            values[f, N - 1, t] = min(max(values[f, N - 1, t], least), most)


@kernel
def _shares(log_variances: Powers, sounding: Powers, out: Powers) -> None:
    log_v, on, share = in_lanes(log_variances), in_lanes(sounding), in_lanes(out)
    F, N, T = log_v.shape
    for f in range(F):
        for t in range(T):
            level = broadcast(0.0)
            for n in range(N):
                share[f, n, t] = on[n, t] * exp(log_v[f, n, t])
                level += share[f, n, t]
            for n in range(N):
                share[f, n, t] /= level


@kernel
def _suppress(log_variances: Powers, priors: Powers, threshold: float, exponent: float) -> None:
    log_v, prior = in_lanes(log_variances), in_lanes(priors)
    F, N, T = log_v.shape
    for f in range(F):
        for t in range(T):
            likeliest = broadcast(0.0)
            for n in range(N):
                likeliest = max(likeliest, prior[f, n, t])
            for n in range(N):
                log_v[f, n, t] += exponent * min(log(prior[f, n, t] / (threshold * likeliest)), 0.0)


@kernel
def _floor(log_variances: Powers, sounding: Powers, priors: Powers, floor: float) -> None:
    log_v, on, prior = in_lanes(log_variances), in_lanes(sounding), in_lanes(priors)
    F, N, T = log_v.shape
    for f in range(F):
        for t in range(T):
            level = broadcast(0.0)
            for n in range(N):
                level += on[n, t] * exp(log_v[f, n, t])
            for n in range(N):
                log_v[f, n, t] = log(exp(log_v[f, n, t]) + floor * prior[f, n, t] * level)


@inlined
def sounding_lanes(on: Lanes) -> NDArray[np.bool_]:
    """Whether a class sounds in any frame of a lane. If not, it costs nothing there."""
    heard = np.empty(on.shape, np.bool_)
    for n in range(on.shape[0]):
        for t in range(on.shape[1]):
            heard[n, t] = total(on[n, t]) > 0
    return heard


@inlined
def solve(
    z: Lanes,
    log_v: Lanes,
    on: Lanes,
    heard: NDArray[np.bool_],
    R: NDArray[np.complex64],
    f: int,
    t: int,
    M: int,
    v: Lanes,
    S: Lanes,
    y: Lanes,
    pivots: Lanes,
) -> Lanes:
    """Fill v, the inverse of S, and y, as they would be if the variances summed to 1.

    Returns what they do sum to.
    """
    level = broadcast(0.0)
    for n in range(len(v)):
        if heard[n, t]:
            v[n] = on[n, t] * exp(log_v[f, n, t])
            level += v[n]
    hermitian.clear(S, 0, M)
    for n in range(len(v)):
        if heard[n, t]:
            v[n] *= 1 / level
            hermitian.accumulate(S, 0, v[n], R, n, M)
    hermitian.invert(S, 0, M, y, pivots)
    hermitian.multiply(S, 0, M, z, f, t, y)
    return level


@kernel
def _step(
    spectra: Spectra,
    scms: Scms,
    log_variances: Powers,
    sounding: Powers,
    learn: bool,
    prior_scms: Scms,
    prior_frames: float,
    known: hermitian.Unrolled,
    over_relaxation: float,
) -> None:
    """`v' = v + v^2 tr(R D) / M`, and then `R' = mean(v R + v^2 R D R) / v'` over the frames."""
    z, log_v, on = in_lanes(spectra), in_lanes(log_variances), in_lanes(sounding)
    F, N, T = log_v.shape
    M, heard = hermitian.size(known, z.shape[1]), sounding_lanes(on)
    D, y, pivots = complex_scratch((1, M, M)), complex_scratch((M,)), real_scratch((M,))
    gradient = complex_scratch((N, M, M))
    v, kept, count = real_scratch((N,)), real_scratch((N,)), real_scratch((N,))
    work = np.empty((2, M, M), np.complex128)
    for f in range(F):
        R = scms[f]
        for n in range(N):
            hermitian.clear(gradient, n, M)
            kept[n], count[n] = broadcast(1e-4), broadcast(1e-4)
        for t in range(T):
            level = solve(z, log_v, on, heard, R, f, t, M, v, D, y, pivots)
            audible = hermitian.energy(z, f, t, M) > 1e-12
            for i in range(M):
                scaled = y[i] * (1 / level)
                for j in range(i + 1):
                    D[0, i, j] = scaled * conj(y[j]) - D[0, i, j]
            for n in range(N):
                if not heard[n, t]:
                    continue
                growth = max(1 + v[n] * hermitian.trace_of_product(R, n, D, 0, M) * (1 / M), 0.01)
                change = log(growth)
                change += (over_relaxation - 1) * min(max(change, -0.5), 0.5)
                log_v[f, n, t] = max(log_v[f, n, t] + change, np.log(QUIETEST))
                if learn:
                    weight = audible * on[n, t] / growth
                    count[n] += audible * on[n, t]
                    kept[n] += weight
                    hermitian.accumulate(gradient, n, weight * v[n], D, 0, M)
        for n in range(N if learn else 0):
            _update_scm(scms, f, n, M, total(kept[n]), gradient, work)
            for i in range(M):
                for j in range(i + 1):
                    scms[f, n, i, j] += prior_frames * prior_scms[f, n, i, j]
            trace = hermitian.condition(scms, f, n, M)
            gain = log(broadcast(trace / (total(count[n]) + prior_frames)))
            hermitian.mend(scms, f, n, M, work[0])
            for t in range(T):
                log_v[f, n, t] += gain


@inlined
def _update_scm(
    scms: Scms,
    f: int,
    n: int,
    M: int,
    kept: float,
    gradient: Lanes,
    work: NDArray[np.complex128],
) -> None:
    """`R = kept R + R G R`, in the lower triangle."""
    for i in range(M):
        for j in range(i + 1):
            work[0, i, j] = total_complex(gradient[n, i, j])
            work[0, j, i] = np.conj(work[0, i, j])
    for i in range(M):
        for j in range(M):
            product = complex(kept if i == j else 0)
            for k in range(M):
                product += scms[f, n, i, k] * work[0, k, j]
            work[1, i, j] = product
    for i in range(M):
        for j in range(i + 1):
            product = 0j
            for k in range(M):
                product += work[1, i, k] * scms[f, n, k, j]
            work[0, i, j] = product
    for i in range(M):
        for j in range(i + 1):
            scms[f, n, i, j] = work[0, i, j]


@kernel
def _wiener(
    spectra: Spectra,
    scms: Scms,
    log_variances: Powers,
    sounding: Powers,
    outputs: NDArray[np.complex64],
    track_of_class: NDArray[np.intp],
    known: hermitian.Unrolled,
    images: Images,
) -> None:
    z, log_v, on = in_lanes(spectra), in_lanes(log_variances), in_lanes(sounding)
    (F, N, T), image = log_v.shape, in_lanes(images)
    M, heard = hermitian.size(known, z.shape[1]), sounding_lanes(on)
    S, y, pivots = complex_scratch((1, M, M)), complex_scratch((M,)), real_scratch((M,))
    v = real_scratch((N,))
    for f in range(F):
        R = scms[f]
        for t in range(T):
            solve(z, log_v, on, heard, R, f, t, M, v, S, y, pivots)
            for n in range(N):
                for channel in range(image.shape[2] if heard[n, t] else 0):
                    product = broadcast(0j)
                    for m in range(M):
                        product += outputs[f, n, channel, m] * y[m]
                    image[f, track_of_class[n], channel, t] += v[n] * product


@kernel
def _uncertainties(
    spectra: Spectra,
    scms: Scms,
    log_variances: Powers,
    sounding: Powers,
    powers: NDArray[np.float32],
    forms: Scms,
    known: hermitian.Unrolled,
    priors: Powers,
    posteriors: Powers,
) -> None:
    """The traces of `v R` and of `v R - v^2 R S^-1 R` at the channels."""
    z, log_v, on = in_lanes(spectra), in_lanes(log_variances), in_lanes(sounding)
    (F, N, T), prior, posterior = log_v.shape, in_lanes(priors), in_lanes(posteriors)
    M, heard = hermitian.size(known, z.shape[1]), sounding_lanes(on)
    S, y, pivots = complex_scratch((1, M, M)), complex_scratch((M,)), real_scratch((M,))
    v = real_scratch((N,))
    for f in range(F):
        R, Q = scms[f], forms[f]
        for t in range(T):
            solve(z, log_v, on, heard, R, f, t, M, v, S, y, pivots)
            for n in range(N):
                if heard[n, t]:
                    explained = v[n] * hermitian.trace_of_product(Q, n, S, 0, M)
                    prior[f, n, t] = v[n] * powers[f, n]
                    posterior[f, n, t] = v[n] * max(powers[f, n] - explained, 0.0)
