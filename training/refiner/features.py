"""What a pass reads from the images. All are sums over the channels, so any array will do.

The band's lowest quarter has a row for each bin, the next a row for two, and the rest for four.
"""

import torch
from torch import Tensor
from torch.nn import functional

Parts = tuple[Tensor, Tensor]
"""The real one and the imaginary one, each (channels, tracks, bins, frames)."""

FEATURES = 16
_SILENT = 1e-7


def summed(values: Tensor, axis: int = 0, weight: float = 1) -> Tensor:
    """As a product, which onnxruntime does several times as fast."""
    weights, shape = weight * values.new_ones(1, values.shape[axis]), values.shape
    return (weights @ values.flatten(axis + 1)).reshape(*shape[:axis], *shape[axis + 1 :])


def rows(values: Tensor) -> Tensor:
    """The means of (..., bins, frames) values in each row."""
    low, middle, high = _bands(values)
    return torch.cat([low, _pooled(middle, 2), _pooled(high, 4)], -2)


def bins(values: Tensor) -> Tensor:
    """Each row of (numbers, tracks, rows, frames) values, for all of its bins."""
    count = values.shape[2] // 4
    low, middle, high = values.split([2 * count, count, count], 2)
    raised = (functional.interpolate(x, scale_factor=(n, 1)) for x, n in ((middle, 2), (high, 4)))
    return torch.cat([low, *raised], 2)


def image_features(own: Parts, rest: Parts, background: Tensor) -> list[Tensor]:
    """Each is (talkers, rows, frames). `rest` is the sum of all other tracks' images.

    The fifth is the talker's share of the power, and the last the background's share of the rest.
    """
    power, others = (rows(summed(re * re) + summed(im * im)) for re, im in (own, rest))
    noise = rows(summed(background * background))
    scale = 1 / ((power + others).mean() + 1e-20)
    along, across = (scale * rows(each) for each in _inner(own, rest))
    power, others, noise = scale * power + _SILENT, scale * others + _SILENT, scale * noise
    both = power + others
    mixture = (both + 2 * along).abs() + 1e-4 * both
    levels = [each.log() / 4 + 1.25 for each in (power, others, mixture)]
    ratio = (levels[0] - levels[2]).clamp(-3, 1)
    size = torch.rsqrt(power * others)
    cosine, sine = along * size, across * size
    likeness = [cosine, sine, cosine * cosine + sine * sine, 2 * along / both, 2 * across / both]
    height = torch.arange(power.shape[1])[:, None] / power.shape[1]
    talking = summed(power)
    share, noisy = power / (talking + noise), noise / (talking - power + noise + _SILENT)
    return [*levels, ratio, share, *likeness, *_phase_steps(own), height.expand_as(power), noisy]


def _phase_steps(image: Parts) -> list[Tensor]:
    """From the bin below, which tells when, and from the frame before, which tells the pitch.

    They are zero in the band's upper half, where speech has no tones.
    """
    real, imag = (each[:, :, : each.shape[2] // 2] for each in image)
    when = _inner((real, imag), (real.roll(1, 2), imag.roll(1, 2)))
    x, y = _inner((real, imag), (real.roll(1, 3), imag.roll(1, 3)))
    # A tone at the centre of bin f turns by f quarters in a hop. That much is taken out.
    turn = (torch.arange(real.shape[2])[:, None] % 4).float() * (torch.pi / 2)
    pitch = x * turn.cos() + y * turn.sin(), y * turn.cos() - x * turn.sin()
    steps = []
    for pair in (when, pitch):
        x, y = (torch.cat([a, _pooled(b, 2)], 1) for a, b in (_halves(each) for each in pair))
        size = 1 / (torch.sqrt(x * x + y * y) + 1e-18)
        steps += [torch.cat([each * size, 0 * each[:, : each.shape[1] // 3]], 1) for each in (x, y)]
    return steps


def _inner(one: Parts, other: Parts) -> Parts:
    (a, b), (c, d) = one, other
    return summed(a * c) + summed(b * d), summed(b * c) - summed(a * d)


def _halves(values: Tensor) -> tuple[Tensor, Tensor]:
    half = values.shape[-2] // 2
    return values[..., :half, :], values[..., half:, :]


def _bands(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    lower, upper = _halves(values)
    return *_halves(lower), upper


def _pooled(values: Tensor, size: int) -> Tensor:
    return values.reshape(*values.shape[:-2], -1, size, values.shape[-1]).sum(-2) * (1 / size)
