"""The network of both passes: a small U-Net over (bin, frame), shared by all sources."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.optimiser import CPU_HAS_BFLOAT16

_WIDTHS = (16, 32, 32, 48)
_IMAGE_FEATURES = 12


def image_features(real: Tensor, imag: Tensor) -> Tensor:
    """(scenes, sources, features, bins, frames) from (scenes, sources, channels, bins, frames).

    Each is a sum over the channels, so their number and order don't matter.
    """

    def inner(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
        return (a * c + b * d).sum(2, keepdim=True), (b * c - a * d).sum(2, keepdim=True)

    def phase_step(dim: int) -> tuple[Tensor, Tensor]:
        """The phase step from the bin below, which tells when; or the frame before: what pitch."""
        before = [torch.roll(each, 1, dim) for each in (real, imag)]
        cosine, sine = inner(real, imag, *before)
        scale = torch.rsqrt(cosine * cosine + sine * sine + 1e-12)
        return cosine * scale, sine * scale

    whole = real.sum(1, keepdim=True), imag.sum(1, keepdim=True)
    own = (real * real + imag * imag).sum(2, keepdim=True) + 1e-7
    mixture = (whole[0] * whole[0] + whole[1] * whole[1]).sum(2, keepdim=True) + 1e-7
    along, across = inner(real, imag, *whole)
    rest = (mixture + own - 2 * along).abs() + 1e-4 * mixture
    everyone = own.sum(1, keepdim=True)

    # A tone at the centre of bin f turns by f quarters in a hop. That much is taken out.
    bins = torch.arange(real.shape[3], device=real.device)[:, None]
    quarter = (bins % 4).float() * (torch.pi / 2)
    cosine, sine = phase_step(4)
    pitch = (
        cosine * quarter.cos() + sine * quarter.sin(),
        sine * quarter.cos() - cosine * quarter.sin(),
    )
    height = torch.sqrt(bins / (bins.max() + 1.0))

    levels = [(each.log() + 4) / 4 for each in (own, mixture.expand_as(own), rest)]
    ratios = [own / everyone, (own / mixture).log().clamp(-12, 4) / 4]
    phases = [along / (mixture + own) * 2, across / (mixture + own) * 2, *phase_step(3), *pitch]
    return torch.cat([*levels, *ratios, *phases, height.expand_as(own)], 2)


class Block(nn.Module):
    """Two convolutions, between which a source hears of the others, and a bin of its frame."""

    def __init__(self, width: int, dilation: tuple[int, int], context: bool) -> None:
        super().__init__()
        self.near = nn.Conv2d(width, width, 3, padding=1)
        self.far = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.others = nn.Conv2d(width, width, 1, bias=False)
        self.frame = nn.Conv2d(width, width, 1, bias=False) if context else None

    def forward(self, x: Tensor, scenes: int) -> Tensor:
        if scenes == 1:
            others = self.others(x.mean(0, keepdim=True))
        else:
            others = self.others(x.unflatten(0, (scenes, -1)).mean(1))
            others = others.repeat_interleave(len(x) // scenes, 0)
        hidden = self.near(x) + others
        if self.frame:
            hidden = hidden + self.frame(x.mean(2, keepdim=True))
        return x + self.far(hidden.relu()) / 4


class Network(nn.Module):
    """From images and `spatial_features` numbers a point to `outputs` numbers, at first zero."""

    def __init__(
        self,
        spatial_features: int,
        outputs: int,
        strides: Sequence[tuple[int, int]],
        context: bool = True,
    ) -> None:
        super().__init__()
        fine, half, middle, coarse = _WIDTHS
        steps = list(zip(_WIDTHS, _WIDTHS[1:], strides, strict=False))
        self.strides = strides
        self.stem = nn.Conv2d(16, fine, 3, padding=1)
        self.padding = 16 - _IMAGE_FEATURES - spatial_features
        self.down = nn.ModuleList(nn.Conv2d(a, b, stride, stride) for a, b, stride in steps)
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b, _ in steps)
        self.half_in, self.half_out = (nn.Conv2d(half, half, 3, padding=1) for _ in range(2))
        wide = [(2, 1), (4, 2), (8, 1)] if context else [(1, 1)] * 3
        self.middle = nn.ModuleList(Block(middle, each, context) for each in wide)
        self.coarse = Block(coarse, (3, 2) if context else (1, 1), context)
        self.fine_out = nn.Conv2d(fine, fine, 3, padding=1)
        self.head = nn.Conv2d(fine, outputs, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, a=1)
        for block in (*self.middle, self.coarse):
            nn.init.zeros_(block.far.weight)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, real: Tensor, imag: Tensor, spatial: Tensor | None = None) -> Tensor:
        """All are (scenes, sources, _, bins, frames). Bins and frames divide by the strides."""
        x, scenes = image_features(real, imag), real.shape[0]
        if spatial is not None:
            x = torch.cat([x, spatial[:, :, :1] / 4, spatial[:, :, 1:]], 2)
        x = functional.pad(x.flatten(0, 1), (0, 0, 0, 0, 0, self.padding))  # Quicker in sixteens.
        bfloat16 = self.training and (x.is_cuda or CPU_HAS_BFLOAT16)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=bfloat16):
            x = x.contiguous(memory_format=torch.channels_last) if self.training else x
            fine = self.stem(x).relu()
            half = self.down[0](fine)
            half = half + self.half_in(half).relu()
            middle = self.middle[0](self.down[1](half), scenes)
            middle = middle + self._raised(2, self.coarse(self.down[2](middle), scenes))
            for block in self.middle[1:]:
                middle = block(middle, scenes)
            half = (half + self._raised(1, middle)).relu()
            half = half + self.half_out(half).relu()
            fine = (fine + self._raised(0, half)).relu()
            out = self.head((fine + self.fine_out(fine)).relu())
        out = out[None].float() if scenes == 1 else out.float().unflatten(0, (scenes, -1))
        if spatial is not None:  # Only ratios of variances matter, so their mean would drift.
            out = out - out.mean(1, keepdim=True)
        return torch.tanh(out / 4)

    def _raised(self, level: int, x: Tensor) -> Tensor:
        x = self.up[level](x)
        with torch.autocast(x.device.type, enabled=False):  # It would go to single precision.
            return functional.interpolate(x, scale_factor=self.strides[level])
