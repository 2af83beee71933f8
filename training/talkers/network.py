"""The judge: occupants and their pairs pass messages, so each is judged among the others."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.fitting import fit
from training.talkers.examples import Example

_WIDTH, _PAIR_WIDTH, _ROUNDS = 64, 32, 3
_PATHS = 8
_BATCH = 24


class Standardised(nn.Module):
    """Standard scores, cut off where the training set's end, as those of an hour go far beyond.

    They are noisy and partly dropped while it trains, so that no one measure outvotes the rest.
    """

    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        self.means, self.spreads = nn.Buffer(rows.mean(0)), nn.Buffer(rows.std(0) + 1e-3)
        self.ends = nn.Buffer(torch.tensor(np.quantile(rows, [0.002, 0.998], axis=0)).float())

    def forward(self, rows: Tensor) -> Tensor:
        scores = ((rows.clamp(self.ends[0], self.ends[1]) - self.means) / self.spreads).clamp(-5, 5)
        if not self.training:
            return scores
        return functional.dropout(scores + 0.12 * torch.randn_like(scores), 0.15)


class Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = (nn.Linear(_WIDTH, _PAIR_WIDTH) for _ in range(2))
        self.legs, self.paths = nn.Linear(_PAIR_WIDTH, 2 * _PATHS), nn.Linear(_PATHS, _PAIR_WIDTH)
        self.pairs = _layers(_PAIR_WIDTH, _PAIR_WIDTH)
        self.positions = _layers(2 * _WIDTH + 2 * _PAIR_WIDTH, _WIDTH)

    def forward(self, own: Tensor, pairs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """A pair also hears of the paths between its two through a third."""
        numbers = present.cumsum(1)
        others = present[:, None] * (numbers[:, None] != numbers[:, :, None])
        out, back = (self.legs(pairs) * others).permute(0, 3, 1, 2).chunk(2, 1)
        out = out.sigmoid() * others[:, None, ..., 0]
        paths = out @ back.transpose(2, 3) / (out.sum(3, keepdim=True) + 1)
        ends = self.first(own)[:, :, None] + self.second(own)[:, None]
        pairs = pairs + self.pairs(pairs + ends + self.paths(paths.permute(0, 2, 3, 1)))
        overall = _pooled(own, present)[:, None, :_WIDTH].expand_as(own)
        heard = torch.cat([own, overall, _pooled(pairs, others)], -1)
        return own + self.positions(heard), pairs


class Judge(nn.Module):
    def __init__(self, own: Tensor, between: Tensor) -> None:
        """The arguments are rows of the training set's measures."""
        super().__init__()
        self.own = nn.Sequential(Standardised(own), _layers(own.shape[1], _WIDTH))
        self.between = nn.Sequential(Standardised(between), _layers(between.shape[1], _PAIR_WIDTH))
        self.rounds = nn.ModuleList(Round() for _ in range(_ROUNDS))
        self.each, self.same = nn.Linear(_WIDTH, 2), nn.Linear(_PAIR_WIDTH, 1)
        self.whole = nn.Sequential(_layers(2 * _WIDTH, _WIDTH), nn.Linear(_WIDTH, 4))

    def forward(
        self, own: Tensor, between: Tensor, present: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`present` is 0 for the occupants that only pad a batch."""
        present = torch.ones_like(own[..., :1]) if present is None else present
        own, pairs = self.own(own), self.between(between)
        for each in self.rounds:
            own, pairs = each(own, pairs, present)
        same = self.same(pairs)[..., 0]
        return self.each(own), (same + same.transpose(1, 2)) / 2, self.whole(_pooled(own, present))


class Ensemble(nn.ModuleList):
    """The mean log odds of judges that were trained apart."""

    def forward(self, own: Tensor, between: Tensor) -> tuple[Tensor, ...]:
        verdicts = zip(*(each(own, between) for each in self), strict=True)
        return tuple(torch.stack(each).mean(0) for each in verdicts)


def train_judge(examples: Sequence[Example], epochs: int, seed: int) -> Judge:
    """On one core, so that an ensemble's members train side by side."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    ordered = sorted(examples, key=lambda each: len(each.own))
    batches = [_batch(ordered[at : at + _BATCH]) for at in range(0, len(ordered), _BATCH)]
    own = torch.cat([torch.tensor(each.own) for each in examples])
    between = torch.cat([torch.tensor(each.between).flatten(0, 1)[1:9] for each in examples])
    judge = Judge(own, between)

    def loss(numbers: Tensor) -> Tensor:
        own, between, present, *labels = batches[numbers[0]]
        weights = 1, 1 / own.shape[1] ** 0.5, 1
        terms = zip(judge(own, between, present), labels, weights, strict=True)
        return sum(weight * _cross_entropy(*each) for *each, weight in terms) / _BATCH

    fit(judge, loss, len(batches), batch=1, epochs=epochs, rate=3e-3, decay=0.3)
    return judge


def _batch(examples: Sequence[Example]) -> list[Tensor]:
    size = max(len(each.own) for each in examples)

    def padded(name: str, axes: int, value: float) -> Tensor:
        arrays = [torch.tensor(getattr(each, name), dtype=torch.float32) for each in examples]
        batch = torch.full((len(arrays), *[size] * axes, *arrays[0].shape[axes:]), value)
        for row, array in zip(batch, arrays, strict=True):
            row[tuple(map(slice, array.shape))] = array
        return batch

    present = torch.arange(size) < torch.tensor([len(each.own) for each in examples])[:, None]
    labels = padded("each", 1, torch.nan), padded("same", 2, torch.nan), padded("whole", 0, 0.0)
    return [padded("own", 1, 0.0), padded("between", 2, 0.0), present[..., None].float(), *labels]


def _cross_entropy(log_odds: Tensor, labels: Tensor) -> Tensor:
    known = ~labels.isnan()
    return functional.binary_cross_entropy_with_logits(
        log_odds[known], labels[known], reduction="sum"
    )


def _pooled(values: Tensor, present: Tensor) -> Tensor:
    """The mean and the greatest over the last axis of positions."""
    mean = (values * present).sum(-2) / present.sum(-2).clamp(min=1)
    return torch.cat([mean, ((values + 3) * present).amax(-2) - 3], -1)


def _layers(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))
