"""The steps of training, and the checkpoint from which they resume."""

import time
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training.optimiser import Optimiser
from training.refiner.adjoints import signals
from training.refiner.examples import Example, powers
from training.refiner.passes import Passes
from training.refiner.pool import load
from unmingle.dsp.kernels.threads import in_blocks
from unmingle.separation.methods.refiner.pieces import Piece

Values = NDArray[np.float32]

_MUON_RATE, _ADAM_RATE, _DECAY = 0.004, 0.001, 0.03
_LEAST_NEWS = 0.005
"""The weight of the latest step in the averaged passes."""
_FRAMES, _HELD_OUT_FRAMES = 48, 96
_EDGE_HOPS = 5
_USUAL_ERROR = 0.15
_BAND_WEIGHTS = torch.tensor([1, 0.12])
"""Of the whole band, and of its upper half."""


class Learner:
    def __init__(self, passes: Passes, seed: int, checkpoint: Path) -> None:
        self.passes = passes.to(memory_format=torch.channels_last)
        self.averaged = deepcopy(self.passes).requires_grad_(False)
        """Over the latest steps. It is usable while the rate is still high."""
        self.step = self.first_step = passes.manifest.steps
        self._seed, self._checkpoint = seed, checkpoint
        self.seconds = 0.0
        """Of the processor's time, on all threads."""
        self._optimiser = Optimiser(self.passes, _MUON_RATE, _ADAM_RATE, _DECAY)
        if checkpoint.exists():
            saved = torch.load(checkpoint)
            for name, part in self._parts.items():
                part.load_state_dict(saved[name])
            self.first_step, self.step, self.seconds = saved["progress"]

    def learn(self, paths: Sequence[Path], batch: int, done: float) -> None:
        """One step, on so many cuts side by side. Its number seeds it, so a run can resume."""
        weights, rng = (
            list(self.passes.parameters()),
            np.random.default_rng([self._seed, self.step]),
        )
        started, chosen = time.process_time(), rng.choice(len(paths), batch)
        cuts = in_blocks(
            lambda n: _cut(load(paths[chosen[n.start]]), [self._seed, self.step, n.start]),
            batch,
            1,
        )
        cuts.sort(key=lambda each: -each[1].size)  # The threads then end together.

        def gradients(number: slice) -> tuple[Tensor, ...]:
            piece, *truth = cuts[number.start]
            *_, images = self.passes(piece)
            loss = (_losses(images, piece, *truth) @ _BAND_WEIGHTS).sum()
            return torch.autograd.grad(loss / (30 * batch), weights)

        found = in_blocks(gradients, batch, 1)
        for weight, *each in zip(weights, *found, strict=True):
            weight.grad = sum(each[1:], each[0])
        self._optimiser.step(done)
        self.step += 1
        for mean, weight in zip(self.averaged.parameters(), weights, strict=True):
            mean.lerp_(weight.detach(), min(max(20 / self.step, _LEAST_NEWS), 1))
        self.seconds += time.process_time() - started

    def report(self, held_out: Sequence[Path]) -> str:
        """The mean gains over `spatial` in dB: after each pass, and at last in the highs."""

        @torch.no_grad()
        def gains(number: slice) -> tuple[bool, Values]:
            example = load(held_out[number.start])
            frames = min(_HELD_OUT_FRAMES, len(example.contested))
            piece, truth = example.cut(example.odds(frames).argmax(), frames)
            floor = example.floor(piece, 0)
            start, *later = (_losses(each, piece, truth, floor) for each in self.averaged(piece))
            means = (start - torch.stack(later)).mean(1).numpy()
            return example.in_turns, np.append(means[:, 0], means[-1, 1])

        found = in_blocks(gains, len(held_out), 1)
        in_turns, table = map(np.array, zip(*found, strict=True))
        kinds = {"crowds": table[~in_turns], "turns": table[in_turns]}
        parts = (f"{name} {rows.mean(0).round(3)}" for name, rows in kinds.items() if len(rows))
        return f"step {self.step}, {self.seconds / 3600:.2f} core hours: {', '.join(parts)}"

    def save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        partial = self._checkpoint.with_suffix(".partial")
        torch.save(state | {"progress": (self.first_step, self.step, self.seconds)}, partial)
        partial.replace(self._checkpoint)

    @property
    def _parts(self) -> dict[str, Passes | Optimiser]:
        return {"weights": self.passes, "averaged": self.averaged, "optimiser": self._optimiser}


def _cut(example: Example, seed: Sequence[int]) -> tuple[Piece, Values, Values]:
    odds = example.odds(_FRAMES)
    piece, truth = example.cut(np.random.default_rng(seed).choice(len(odds), p=odds), _FRAMES)
    return piece, truth, example.floor(piece, _USUAL_ERROR)


def _losses(images: Tensor, piece: Piece, truth: Values, floor: Values) -> Tensor:
    """(talkers, 2): the errors in dB, away from the edges, in all and in the highs."""
    edge, talkers = _EDGE_HOPS * piece.band.hop, slice(piece.first_talker, None)
    errors = signals(images[:, talkers], piece.band) - torch.from_numpy(truth[talkers])
    return 10 * torch.log10(
        torch.stack(powers(errors[..., edge:-edge]), 1) + torch.from_numpy(floor)
    )
