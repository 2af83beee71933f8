"""Arithmetic on 16 frames at once, so that a kernel reads like the equation for one frame.

    x = in_lanes(spectra)               # x[f, m, t] is frames 16 t to 16 t + 15
    energy = broadcast(0.0)
    for t in range(x.shape[2]):
        energy += abs2(x[f, m, t])
    out[f, m] = total(energy)

Lanes take `+ - *` with each other and with scalars. Real lanes also take `/`, `min`, `max`, and
`>`, which gives 1 or 0.

`real_array(shape)` and `complex_array(shape)` are uninitialised arrays of lanes on the heap.
`real_scratch` and `complex_scratch` are on the stack, from where small ones go to registers. The
stack is small and has no guard, so their axes may only be sources and whitened components, of which
there are a dozen at most: never frames, bins or subsets. Make both kinds before a kernel's loops.

A compiler vectorises only plain inner loops, and no `exp` or `log`. Written in lanes, a whole
matrix inversion is vectorised, and one fused pass stays in registers.
"""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.kernels.compiling import inlined
from unmingle.dsp.kernels.simd import (
    WIDTH,
    broadcast,
    complex_array,
    complex_scratch,
    conj,
    floor,
    from_bits,
    in_lanes,
    real_array,
    real_scratch,
    sqrt,
    to_bits,
    total,
)

__all__ = [
    "WIDTH",
    "Lanes",
    "abs2",
    "broadcast",
    "complex_array",
    "complex_scratch",
    "conj",
    "exp",
    "fill",
    "in_lanes",
    "log",
    "padded",
    "real_array",
    "real_scratch",
    "sqrt",
    "total",
    "total_complex",
    "whole_lanes",
]

Lanes: TypeAlias = Any
"""Lanes, or an array of them. They exist only inside kernels."""

Scalar = TypeVar("Scalar", np.float32, np.complex64)

_LN2 = float(np.log(2))
_ONE = 2.0**23  # One step of a float32's exponent, in its bits.


def whole_lanes(frames: int) -> int:
    """The least number of frames from `frames` up that `in_lanes` can take."""
    return -(-frames // WIDTH) * WIDTH


def padded(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """`array` as `in_lanes` needs it: contiguous, and filled up with silent frames."""
    missing = -array.shape[-1] % WIDTH
    if missing:
        array = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, missing)])
    return np.ascontiguousarray(array)


@inlined
def fill(scratch: Lanes, value: complex) -> None:
    for index in range(scratch.size):
        scratch.flat[index] = broadcast(value)


@inlined
def abs2(z: Lanes) -> Lanes:
    return z.real * z.real + z.imag * z.imag


@inlined
def total_complex(z: Lanes) -> complex:
    return complex(total(z.real), total(z.imag))


@inlined
def exp(x: Lanes) -> Lanes:
    """Good to 1e-5, relative. x is held within +-60, so products stay clear of denormals."""
    x = min(max(x, -60.0), 60.0)
    whole = floor(x * (1 / _LN2) + 0.5)
    r = x - whole * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120)))))
    return series * from_bits((whole + 127) * _ONE)


@inlined
def log(x: Lanes) -> Lanes:
    """Good to 1e-5, for normal positive x: log x = k log 2 + 2 atanh((m - 1) / (m + 1))."""
    whole = floor(to_bits(x) * (1 / _ONE) - 126.5)
    m = x * from_bits((127 - whole) * _ONE)
    r = (m - 1) / (m + 1)
    r2 = r * r
    return whole * _LN2 + r * (2 + r2 * (2 / 3 + r2 * (2 / 5 + r2 * (2 / 7))))
