"""The voice embedder: convolutions over a log mel spectrum, and then over most of a second."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.optimiser import CPU_HAS_BFLOAT16, Optimiser
from unmingle.separation.talkers.voices import BANDS

_WIDTH, _DIMENSIONS = 192, 64
_MARGIN, _SCALE = 0.2, 24
"""Of the additive-margin softmax (Wang and others, 2018)."""
_EQUALISERS = ((0.5, 9), (0.1, 32))
"""The deviation in bels, and the number of knots, of each."""
_DISGUISED = (0, 0.3)
"""For each of two networks, the share of its clips that get another speaker's long-term spectrum.

The second then does without it. Together they tell voices apart better than either does."""
_FRAMES, _BATCH = 48, 128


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


class Embedders(nn.Module):
    """Several side by side, whose embeddings of these spectra are about equally long."""

    def __init__(self, members: Sequence[Embedder], spectra: Tensor) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        with torch.no_grad():
            lengths = [each(spectra.float()).sum(2).norm(dim=1).mean() for each in members]
        self.scales = [float(lengths[-1] / each) / len(members) ** 0.5 for each in lengths]

    def forward(self, spectra: Tensor) -> Tensor:
        pairs = zip(self.scales, self.members, strict=True)
        return torch.cat([scale * each(spectra) for scale, each in pairs], 1)


def train_embedder(spectra: Tensor, speakers: Tensor, epochs: int) -> Embedders:
    members = [_trained(spectra, speakers, epochs, each) for each in _DISGUISED]
    return Embedders(members, spectra[:: -(-len(spectra) // 500)]).eval()


def _trained(spectra: Tensor, speakers: Tensor, epochs: int, disguised: float) -> Embedder:
    embedder = Embedder().to(memory_format=torch.channels_last)
    centres = nn.Linear(_DIMENSIONS, int(speakers.max()) + 1, bias=False)
    both = nn.ModuleList([embedder, centres])
    optimiser, usual = Optimiser(both, 0.015, 4e-3, 0.05), _long_term_spectra(spectra, speakers)
    batches = torch.cat([torch.randperm(len(spectra)) for _ in range(epochs)]).split(_BATCH)
    for done, batch in enumerate(batches):
        own = speakers[batch]
        with torch.autocast("cpu", enabled=CPU_HAS_BFLOAT16):
            voices = embedder(_varied(spectra[batch], usual[own], disguised)).float().sum(2)
        cosines = functional.normalize(voices) @ functional.normalize(centres.weight).T
        margins = _MARGIN * functional.one_hot(own, len(usual))
        functional.cross_entropy(_SCALE * (cosines - margins), own).backward()
        optimiser.step(done / len(batches))
    return embedder.eval()


def equal_error_rate(embedder: nn.Module, spectra: Tensor, speakers: Tensor) -> float:
    """Of telling by their cosine whether two utterances are one speaker's."""
    with torch.no_grad():
        voices = functional.normalize(embedder(spectra.float()).sum(2))
    first, second = torch.triu_indices(len(voices), len(voices), 1)
    ranked = (voices @ voices.T)[first, second].argsort()
    same = (speakers[first] == speakers[second])[ranked]
    missed, false = same.cumsum(0) / same.sum(), 1 - (~same).cumsum(0) / (~same).sum()
    return float(torch.maximum(missed, false).min())


def _long_term_spectra(spectra: Tensor, speakers: Tensor) -> Tensor:
    """(speakers, bands), in bels."""
    powers = torch.cat([(10 ** each.float()).mean(2) for each in spectra.split(_BATCH)])
    sums = torch.zeros(int(speakers.max()) + 1, BANDS).index_add(0, speakers, powers)
    return torch.log10(sums / speakers.bincount()[:, None])


def _varied(spectra: Tensor, usual: Tensor, disguised: float) -> Tensor:
    """A part of each, through equalisers that hide its speaker's `usual` spectrum."""
    gains = (torch.rand(len(usual), 1) < disguised) * (usual.roll(1, 0) - usual)
    for bels, knots in _EQUALISERS:
        curves = bels * torch.randn(len(usual), 1, knots)
        gains += functional.interpolate(curves, BANDS, mode="linear")[:, 0]
    first = int(torch.randint(spectra.shape[2] - _FRAMES + 1, ()))
    return spectra[..., first : first + _FRAMES].float() + gains[..., None]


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
