"""The voice embedder: convolutions over a log mel spectrum, and then over most of a second."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.network import CPU_HAS_BFLOAT16
from training.talkers.fitting import fit
from unmingle.separation.talkers.voices import BANDS

_WIDTH, _DIMENSIONS = 192, 64
_MARGIN, _SCALE = 0.2, 24
"""Of the additive-margin softmax (Wang and others, 2018)."""
_EQUALISER_BELS, _EQUALISER_KNOTS = 0.5, 9
_FRAMES = 48


class Residual(nn.Sequential):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + super().forward(inputs)


class Embedder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spectral = nn.Sequential(
            _layer(1, 16, (5, 3), stride=(2, 1)),
            _layer(16, 32, (3, 3), stride=(2, 1)),
            _layer(32, 32, (3, 3), stride=(1, 2)),
            _layer(32, 48, (3, 3), stride=(2, 1)),
        )
        self.temporal = nn.Sequential(
            _layer(48, _WIDTH, (BANDS // 8, 1), padding=0),
            Residual(_layer(_WIDTH, _WIDTH, (1, 3))),
            Residual(_layer(_WIDTH, _WIDTH, (1, 3))),
            _layer(_WIDTH, 2 * _WIDTH, (1, 2), stride=(1, 2), padding=0),
            nn.Conv2d(2 * _WIDTH, _DIMENSIONS, 1),
        )

    def forward(self, spectra: Tensor) -> Tensor:
        """From (clips, bands, frames) to (clips, dimensions, cells)."""
        return self.temporal(self.spectral(spectra[:, None] / 2 + 0.5))[:, :, 0]


def train_embedder(spectra: Tensor, speakers: Tensor, epochs: int) -> Embedder:
    embedder = Embedder().to(memory_format=torch.channels_last)
    centres = nn.Linear(_DIMENSIONS, int(speakers.max()) + 1, bias=False)

    def loss(batch: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=CPU_HAS_BFLOAT16):
            voices = embedder(_varied(spectra[batch])).float().sum(2)
        cosines = functional.normalize(voices) @ functional.normalize(centres.weight).T
        margins = _MARGIN * functional.one_hot(speakers[batch], len(centres.weight))
        return functional.cross_entropy(_SCALE * (cosines - margins), speakers[batch])

    both = nn.ModuleList([embedder, centres])
    fit(both, loss, len(spectra), batch=128, epochs=epochs, rate=4e-3, decay=0.1)
    return embedder


def equal_error_rate(embedder: Embedder, spectra: Tensor, speakers: Tensor) -> float:
    """Of telling by their cosine whether two utterances are one speaker's."""
    with torch.no_grad():
        voices = functional.normalize(embedder(spectra.float()).sum(2))
    first, second = torch.triu_indices(len(voices), len(voices), 1)
    ranked = (voices @ voices.T)[first, second].argsort()
    same = (speakers[first] == speakers[second])[ranked]
    missed, false = same.cumsum(0) / same.sum(), 1 - (~same).cumsum(0) / (~same).sum()
    return float(torch.maximum(missed, false).min())


def _varied(spectra: Tensor) -> Tensor:
    """A part of each, through an equaliser that hides its long-term spectrum."""
    first = int(torch.randint(spectra.shape[2] - _FRAMES + 1, ()))
    knots = _EQUALISER_BELS * torch.randn(len(spectra), 1, _EQUALISER_KNOTS)
    gains = functional.interpolate(knots, BANDS, mode="linear").mT
    return spectra[..., first : first + _FRAMES].float() + gains


def _layer(
    inputs: int,
    outputs: int,
    size: tuple[int, int],
    stride: tuple[int, int] = (1, 1),
    padding: int | None = None,
) -> nn.Module:
    around = (size[0] // 2, size[1] // 2) if padding is None else padding
    convolution = nn.Conv2d(inputs, outputs, size, stride, around, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
