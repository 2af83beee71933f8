"""The assessor's networks: one over a track's frames, and one over the tracks' summaries."""

import torch
from torch import Tensor, nn

from unmingle.diagnostics.assessor.assessor import RANGE_DB, USEFUL_DB

_WIDTH, _DILATIONS, _NOTES = 64, (1, 2, 4, 8), 12
_MEMBERS = 5


class Frames(nn.Module):
    """It hears a second to each side."""

    def __init__(self, features: int, circumstances: int) -> None:
        super().__init__()
        self.features = nn.Conv1d(features, _WIDTH, 1)
        self.circumstances = nn.Linear(circumstances, _WIDTH, bias=False)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.ReLU(),
                nn.Conv1d(_WIDTH, _WIDTH, 3, padding=each, dilation=each),
                nn.ReLU(),
                nn.Conv1d(_WIDTH, _WIDTH, 1),
            )
            for each in _DILATIONS
        )
        self.out = nn.Conv1d(_WIDTH, 3 + _NOTES, 1)
        self.tutor = nn.Sequential(nn.Linear(_NOTES, 32), nn.GELU(), nn.Linear(32, 2))
        """In training, it reads a cut's SDR and whether a talker has no track from the notes."""

    def outputs(self, features: Tensor, circumstances: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The log of the error's share of each frame, the log odds that the source sounds in each
        half of it, and notes."""
        features = nn.functional.dropout1d(features, 0.03, self.training)
        x = self.features(features) + self.circumstances(circumstances)[..., None]
        for block in self.blocks:
            x = x + block(x)
        out = self.out(x.relu())
        return (
            (3 * out[:, 0] - 5).clamp(max=1),
            3 * out[:, 1:3].transpose(1, 2).flatten(1),
            out[:, 3:],
        )

    def forward(self, features: Tensor, circumstances: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shares, odds, notes = self.outputs(features, circumstances)
        return shares, odds.sigmoid(), notes


class Whole(nn.Module):
    """A track is told of the others: one more talker is in some track, and not in all."""

    def __init__(self, numbers: int) -> None:
        super().__init__()
        self.own = nn.Sequential(nn.Linear(numbers, 48), nn.GELU(), nn.Dropout(0.1))
        self.out = nn.Sequential(nn.Linear(3 * 48, 48), nn.GELU(), nn.Linear(48, 1))

    def forward(self, summaries: Tensor, present: Tensor) -> Tensor:
        """From (runs, tracks, numbers) to each one's SDR. `present` is 0 for padding."""
        own = self.own(summaries)
        mean = (own * present).sum(1, keepdim=True) / present.sum(1, keepdim=True)
        most = (own + 100 * (present - 1)).amax(1, keepdim=True)
        change = self.out(torch.cat([own, own - mean, own - most], 2))
        return 10 * (summaries[..., 0].clamp(0, 3) + change[..., 0])


class Wholes(nn.Module):
    def __init__(self, numbers: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(Whole(numbers) for _ in range(_MEMBERS))
        self.spread = 1.0
        """The scale of the logistic distribution of the true SDR around the estimate."""

    def forward(self, summaries: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean SDR and the confidence, for one run's (tracks, numbers)."""
        present = torch.ones_like(summaries[None, :, :1])
        sdr = torch.cat([each(summaries[None], present) for each in self.members]).mean(0)
        sdr = sdr.clamp(*RANGE_DB)
        return sdr, torch.sigmoid((sdr - USEFUL_DB) / self.spread)
