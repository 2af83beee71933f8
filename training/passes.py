"""The refiner's two passes in PyTorch, step for step as the product runs them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.network import Network
from unmingle.separation.methods.refiner.refiner import MOST_CHANGE, SHORT_WINDOW


@dataclass(frozen=True)
class Design:
    """The parts that the ablations leave out."""

    short_pass: bool = True
    complex_gains: bool = True
    context: bool = True


class Passes(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.long = Network(2, 1, [(2, 1), (4, 2), (4, 2)], design.context)
        self.short = Network(0, 4, [(2, 1), (2, 4), (4, 2)], design.context)

    def forward(self, batch: dict[str, Tensor]) -> list[Tensor]:
        """(scenes, sources, channels, samples) images: `spatial`'s, and those after each pass."""
        spectra, features = (
            torch.view_as_complex(batch["spectra"].float()),
            batch["features"].float(),
        )
        model = spectra, batch["scms"], batch["backward"]
        start = wiener(*model, features[:, :, 0])
        change = self.long(*self._levelled(start), features)[:, :, 0]
        signals = synthesise(wiener(*model, features[:, :, 0] + MOST_CHANGE * change))
        if not self.design.short_pass:
            return [synthesise(start), signals]

        images = analyse(signals)
        gains = self.short(*self._levelled(images))[:, :, :, None]
        imaginary = gains[:, :, 2:] * self.design.complex_gains
        own, whole = torch.complex(gains[:, :, :2], imaginary).unbind(2)
        changes = own * images + whole * images.sum(1, keepdim=True)
        changes = summing_to_zero(changes, images)
        return [synthesise(start), signals, signals + synthesise(changes)[..., : signals.shape[-1]]]

    def _levelled(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """At unit mean power. A crop stands for a whole block, so in training it is about that."""
        with torch.no_grad():
            level = _power(images).sum((1, 2), keepdim=True).mean((3, 4), keepdim=True) + 1e-20
            if self.training:
                level = level * torch.exp(torch.randn_like(level))
            images = images * level.rsqrt()
            return images.real, images.imag


def wiener(spectra: Tensor, scms: Tensor, backward: Tensor, log_variances: Tensor) -> Tensor:
    """(scenes, sources, channels, bins, frames): `v_n R_n S^-1 z`, at the microphones."""
    variances = log_variances.softmax(1)
    mixed = torch.einsum("bnft,bfnijc->bfijtc", variances, torch.view_as_real(scms))
    system = torch.cat([torch.view_as_complex(mixed.contiguous()), spectra[:, :, :, None]], 3)
    for pivot in range(spectra.shape[2]):  # Gauss-Jordan, for all points at once.
        column, system = system[:, :, :, :1], system[:, :, :, 1:]
        row = system[:, :, pivot, None] / column[:, :, pivot, None].real.clamp(min=5e-6)
        unit = torch.arange(spectra.shape[2], device=row.device)[:, None, None] == pivot
        system = torch.where(unit, row, system - column * row)
    outputs = (backward[:, :, None] @ scms).flatten(2, 3) @ system[:, :, :, 0]
    return (
        outputs.unflatten(2, (variances.shape[1], -1)).permute(0, 2, 3, 1, 4)
        * variances[:, :, None]
    )


def summing_to_zero(changes: Tensor, images: Tensor) -> Tensor:
    """Mixture consistency: a differentiable twin of `enforce_mixture_consistency`."""
    powers = _power(images).sum(2, keepdim=True) + 1e-12
    return changes - powers / powers.sum(1, keepdim=True) * changes.sum(1, keepdim=True)


def analyse(signals: Tensor) -> Tensor:
    """The short STFT without its top bin, and with frames in eights."""
    hop = SHORT_WINDOW // 4
    padding = -(signals.shape[-1] - SHORT_WINDOW + hop) % (8 * hop)
    frames = functional.pad(signals, (0, padding)).unfold(-1, SHORT_WINDOW, hop)
    window = torch.hann_window(SHORT_WINDOW, device=signals.device)
    return torch.fft.rfft(frames * window)[..., :-1].transpose(-1, -2)


def synthesise(spectra: Tensor) -> Tensor:
    """(..., samples) from (..., bins, frames) with no top bin, at a hop of a quarter window."""
    length = 2 * spectra.shape[-2]
    window = torch.hann_window(length, device=spectra.device) / 1.5
    quarters = (torch.fft.irfft(spectra.transpose(-1, -2), length) * window).chunk(4, -1)
    shifted = (functional.pad(each, (0, 0, k, 3 - k)) for k, each in enumerate(quarters))
    return sum(shifted).flatten(-2)


def errors_db(estimates: Tensor, truth: Tensor, edge: int) -> Tensor:
    """Each source's error below its true energy, away from the edges. Higher is better.

    A floor 30 dB under the scene keeps silent sources, and those already clean, from counting much.
    """
    estimates, truth = estimates[..., edge:-edge], truth[..., edge:-edge].float()
    energies = truth.square().sum((2, 3))
    floor = 1e-3 * energies.mean(1, keepdim=True) + 1e-6
    return 10 * torch.log10((energies + floor) / ((estimates - truth).square().sum((2, 3)) + floor))


def _power(spectra: Tensor) -> Tensor:
    return spectra.real.square() + spectra.imag.square()
