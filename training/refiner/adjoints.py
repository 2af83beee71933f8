"""The product's own transforms and Wiener filter, with gradients.

Images are complex tensors in the product's layout. The gradient of a real loss with respect to one
is `dL/d(real) + i dL/d(imag)`, as in PyTorch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unmingle.dsp.arrays import Images, Powers, Spectra, adjoint
from unmingle.dsp.kernels import hermitian
from unmingle.dsp.kernels.compiling import kernel
from unmingle.dsp.kernels.lanes import broadcast, complex_scratch, conj, in_lanes, real_scratch
from unmingle.dsp.whitening import mix
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.pieces import Piece, images_of, planes_of
from unmingle.separation.methods.spatial.full_rank import solve, sounding_lanes
from unmingle.separation.methods.spatial.scms import Scms

Map = Callable[[NDArray], NDArray]

_OVERLAP = 1.5
"""The sum of the squares of the Hann windows over a sample."""


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, forward: Map, backward: Map) -> Tensor:
        ctx.map = backward
        return torch.from_numpy(forward(inputs.detach().contiguous().numpy()))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return torch.from_numpy(ctx.map(gradient.contiguous().numpy())), None, None


def to_planes(images: Tensor, talkers: int) -> Tensor:
    tracks = images.shape[1]
    return _Linear.apply(images, lambda x: planes_of(x, talkers), lambda x: images_of(x, tracks))


def to_images(planes: Tensor, tracks: int) -> Tensor:
    talkers = planes.shape[1] - 1
    return _Linear.apply(planes, lambda x: images_of(x, tracks), lambda x: planes_of(x, talkers))


def signals(images: Tensor, band: Band) -> Tensor:
    """Synthesis is the adjoint of analysis but for a factor. At 0 Hz that is taken too large."""
    frames, scale = images.shape[3], np.float32(1 / (_OVERLAP * band.bins))
    return _Linear.apply(images, band.signals, lambda each: band.images(scale * each, frames))


def rewindowed(images: Tensor, own: Band, other: Band, frames: int) -> Tensor:
    """So many frames of the same sound in the other STFT."""
    before, scale = images.shape[3], np.float32(other.bins / own.bins)
    return _Linear.apply(
        images,
        lambda each: other.images(own.signals(each), frames),
        lambda each: own.images(scale * other.signals(each), before),
    )


class Filtered(torch.autograd.Function):
    """`Piece.images`, of the means and of changes to the tracks' log variances."""

    @staticmethod
    def forward(ctx: Any, means: Tensor, changes: Tensor, piece: Piece) -> Tensor:
        model = piece.model
        added = changes.detach().numpy()[model.track_of_class, : piece.bins].swapaxes(0, 1)
        ctx.piece = replace(piece, model=replace(model, log_variances=model.log_variances + added))
        ctx.means = means.detach().contiguous().numpy()
        return torch.from_numpy(ctx.piece.images(ctx.means))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        piece, of_images = ctx.piece, gradient.contiguous().numpy()[: ctx.piece.bins]
        model, whitening = piece.model, piece.whitening
        rest = model.spectra - whitening(ctx.means[: piece.bins].sum(axis=1))
        outputs = whitening.backward[:, None].astype(np.complex64) @ model.scms
        of_rest, of_variances = np.empty_like(rest), np.zeros_like(model.log_variances)
        fitted = rest, model.scms, model.log_variances, model.sounding, outputs
        known = hermitian.unrolled(rest.shape[1])
        _wiener_adjoint(*fitted, model.track_of_class, known, of_images, of_rest, of_variances)
        of_means = piece.padded(of_images - mix(adjoint(whitening.forward), of_rest)[:, None])
        of_changes = piece.padded(model.by_track(of_variances)).swapaxes(0, 1)
        return torch.from_numpy(of_means), torch.from_numpy(of_changes), None


@kernel
def _wiener_adjoint(
    spectra: Spectra,
    scms: Scms,
    log_variances: Powers,
    sounding: Powers,
    outputs: NDArray[np.complex64],
    track_of_class: NDArray[np.intp],
    known: hermitian.Unrolled,
    of_images: Images,
    of_spectra: Spectra,
    of_variances: Powers,
) -> None:
    """An image is `v O y`, and g is its gradient. With `q = O^H g`, that of the spectra is
    `u = S^-1 sum(v q)`, and that of a log variance is `v Re(q^H y - u^H R y)`."""
    z, log_v, on = in_lanes(spectra), in_lanes(log_variances), in_lanes(sounding)
    g, of_z, of_log_v = in_lanes(of_images), in_lanes(of_spectra), in_lanes(of_variances)
    F, N, T = log_v.shape
    M, heard = hermitian.size(known, z.shape[1]), sounding_lanes(on)
    S, y, pivots = complex_scratch((1, M, M)), complex_scratch((M,)), real_scratch((M,))
    v, q = real_scratch((N,)), complex_scratch((N, M))
    w, u, Ru = complex_scratch((1, M, 1)), complex_scratch((M,)), complex_scratch((M,))
    for f in range(F):
        R = scms[f]
        for t in range(T):
            solve(z, log_v, on, heard, R, f, t, M, v, S, y, pivots)
            for m in range(M):
                w[0, m, 0] = broadcast(0j)
                for n in range(N):
                    q[n, m] = broadcast(0j)
                    if heard[n, t]:
                        for c in range(g.shape[2]):
                            q[n, m] += np.conj(outputs[f, n, c, m]) * g[f, track_of_class[n], c, t]
                        w[0, m, 0] += v[n] * q[n, m]
            hermitian.multiply(S, 0, M, w, 0, 0, u)
            for m in range(M):
                of_z[f, m, t] = w[0, m, 0] = u[m]
            for n in range(N):
                if heard[n, t]:
                    hermitian.multiply(R, n, M, w, 0, 0, Ru)
                    for m in range(M):
                        of_log_v[f, n, t] += v[n] * (conj(q[n, m] - Ru[m]) * y[m]).real
