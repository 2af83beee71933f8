"""A pass: a U-Net over rows and frames, shared by all talkers, and the changes that it makes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from training.optimiser import CPU_HAS_BFLOAT16
from training.refiner.features import FEATURES, bins, image_features, rows, summed

_CUES = 4
_MOST_CHANGE = 5.0
"""Of a log variance."""
_NOISE_ODDS = -4.0
"""Untrained, the log odds that a point of a talker's image is noise."""


@dataclass(frozen=True)
class Level:
    stride: tuple[int, int]
    """In rows and frames of the level above."""
    width: int
    before: int
    after: int
    """So many blocks come before the levels below, and so many after them."""


class Block(nn.Module):
    """Two convolutions. Between them a track may hear of the others, and a row of its frame."""

    def __init__(self, width: int, dilation: tuple[int, int], *, others: bool, frame: bool) -> None:
        super().__init__()
        self.near = nn.Conv2d(width, width, 3, padding=1)
        self.far = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.others = nn.Conv2d(width, width, 1, bias=False) if others else None
        self.frame = nn.Conv2d(width, width, 1, bias=False) if frame else None

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.near(x)
        if self.others:
            hidden = hidden + self.others(_mean_of_tracks(x))
        if self.frame:
            hidden = hidden + self.frame(x.mean(2, keepdim=True))
        return x + self.far(hidden.relu_())


class UNet(nn.Module):
    """Takes and gives (tracks, numbers, rows, frames). At first its outputs are zero."""

    def __init__(self, inputs: int, outputs: int, levels: list[Level], depth: int = 0) -> None:
        super().__init__()
        level, self.stride = levels[depth], levels[depth].stride
        margin = [int(not depth and each > 1) for each in level.stride]
        size = [each + 2 * more for each, more in zip(level.stride, margin, strict=True)]
        self.down = nn.Conv2d(inputs, level.width, size, level.stride, margin)
        last = depth == len(levels) - 1
        blocks = [
            Block(
                level.width,
                (2 ** (number % 3), 1 + number % 2) if depth else (1, 1),
                others=number == level.before if depth == 0 else number % 2 == 0,
                frame=last,
            )
            for number in range(level.before + level.after)
        ]
        self.before = nn.Sequential(*blocks[: level.before])
        self.below = None if last else UNet(level.width, level.width, levels, depth + 1)
        self.after = nn.Sequential(*blocks[level.before :])
        self.whole = not depth
        points = level.stride[0] * level.stride[1] if self.whole else 1
        self.up = nn.Conv2d(level.width, outputs * points, 1)
        for layer in (self.down, *(each.near for each in blocks)):
            nn.init.kaiming_normal_(layer.weight, a=1)
        for layer in (self.up, *(each.far for each in blocks)):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(self.down(x))
        if self.below:
            x = x + self.below(x)
        x = self.up(self.after(x))
        return x if self.whole else _repeated(x, self.stride)


class Network(nn.Module):
    """Each talker's image gains a complex multiple of itself, and one of the other tracks' sum.

    The background gives up its share of that, so it needs no run of the U-Net. It also gets what
    the U-Net takes for noise in a talker's image, such as a clatter from a place near them.
    """

    def __init__(self, levels: list[Level], *, with_model: bool) -> None:
        super().__init__()
        self.outputs, self.stride = 5 + with_model, levels[0].stride
        self.unet = UNet(FEATURES + _CUES * with_model, self.outputs, levels)

    def forward(self, images: Tensor, cues: Tensor | None = None) -> tuple[Tensor, ...]:
        """The planes to add to the images, the first of which is the background's.

        With the talkers' `cues`, also the changes of their log variances.
        """
        channels, talkers, background = images.shape[0] // 2, images[:, 1:], images[:, :1]
        others = summed(images, 1)[:, None] - talkers
        own, rest = [(x[:channels], x[channels:]) for x in (talkers, others)]
        with torch.no_grad():
            features = image_features(own, rest, background)
            share, noisy = features[4], features[-1]
            if cues is not None:
                prior, unknown, direction = rows(cues)[:3]
                features += [(prior + 1e-6).log() / 4 + 1, (unknown + 1e-3).log() / 2 + 1]
                features += [2 * direction, 2 * prior]
        out = self._outputs(torch.stack(features, 1))
        gains, noise = torch.tanh(out[:4] / 4), torch.sigmoid(out[4:5] + _NOISE_ODDS)
        # A faint track takes little of a loud one, so that small errors leak little into it.
        of_own, of_rest = (each.sqrt().sqrt() for each in ((1 - noisy * share).abs(), share))
        gains = [gains[:1] * of_own - noise, gains[1:2] * of_own, gains[2:] * of_rest]
        gains = bins(torch.cat([*gains, (noisy - 1) * noise - noisy]))
        (a, b), (c, d), (p, q, r, s) = own, rest, (gains[n] for n in range(4))
        added = torch.cat([p * a - q * b + r * c - s * d, p * b + q * a + r * d + s * c])
        added = torch.cat([summed(gains[4] * added, 1)[:, None], added], 1)
        if cues is None:
            return (added,)
        return added, bins(_MOST_CHANGE * torch.tanh(out[5:] / 4))[0]

    def _outputs(self, features: Tensor) -> Tensor:
        """(outputs, tracks, rows, frames)"""
        if self.training:
            features = features.contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", enabled=self.training and CPU_HAS_BFLOAT16):
            out = self.unet(features).float()
        # A pixel shuffle, by moves of one axis each: the only ones that onnxruntime does quickly.
        (down, across), width = self.stride, out.shape[3]
        out = out.permute(0, 2, 3, 1).flatten(0, 2).t()
        out = out.reshape(self.outputs * down, across, -1).transpose(1, 2)
        out = out.reshape(self.outputs, down, -1, width * across).transpose(1, 2)
        return out.reshape(self.outputs, -1, *features.shape[2:])


def _mean_of_tracks(x: Tensor) -> Tensor:
    """This and `_repeated` put the numbers last, as both libraries have them in memory."""
    x = x.permute(0, 2, 3, 1)
    return summed(x, weight=1 / x.shape[0])[None].permute(0, 3, 1, 2)


def _repeated(x: Tensor, times: tuple[int, int]) -> Tensor:
    """Each row and each frame."""
    x = x.permute(0, 2, 3, 1)
    for axis, count in ((2, times[1]), (1, times[0])):
        x = x.index_select(axis, torch.arange(x.shape[axis] * count) // count)
    return x.permute(0, 3, 1, 2)
