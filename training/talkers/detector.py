"""The speech detector: convolutions over a log spectrum, and then over a second of time."""

import torch
from torch import Tensor, nn

from training.fitting import fit
from unmingle.separation.talkers.speech import BANDS

_WIDTH = 48


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spectral = nn.Sequential(
            *_layer(1, 8, (7, 3)),
            *_layer(8, 16, (7, 3)),
            *_layer(16, 16, (5, 1)),
            nn.MaxPool2d((4, 1)),
        )
        self.temporal = nn.Sequential(
            nn.Conv1d(16 * BANDS // 32, _WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=4, dilation=4),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, 1, 1),
        )

    def log_odds(self, spectra: Tensor) -> Tensor:
        """From (clips, bands, frames) to (clips, frames)."""
        return self.temporal(self.spectral(spectra[:, None] / 2 + 0.5).flatten(1, 2))[:, 0]

    def forward(self, spectra: Tensor) -> Tensor:
        return self.log_odds(spectra).sigmoid()


def train_detector(spectra: Tensor, labels: Tensor, epochs: int) -> Detector:
    detector = Detector()

    def loss(batch: Tensor) -> Tensor:
        known = ~labels[batch].isnan()
        log_odds = detector.log_odds(spectra[batch].float())
        return nn.functional.binary_cross_entropy_with_logits(log_odds[known], labels[batch][known])

    fit(detector, loss, len(spectra), batch=32, epochs=epochs, rate=4e-3)
    return detector


def errors(detector: Detector, spectra: Tensor, labels: Tensor) -> tuple[float, float]:
    """The share of the speech frames that are missed, and of the others that are taken for it."""
    with torch.no_grad():
        found = detector(spectra.float()) > 0.5
    return float((~found)[labels == 1].float().mean()), float(found[labels == 0].float().mean())


def _layer(inputs: int, outputs: int, size: tuple[int, int]) -> list[nn.Module]:
    padding = size[0] // 2, size[1] // 2
    return [nn.Conv2d(inputs, outputs, size, (2, 1), padding), nn.BatchNorm2d(outputs), nn.ReLU()]
