"""The steps of training, and the checkpoint from which they resume."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.passes import Design, Passes, errors_db
from training.pool import Example, Pool, hop_of

_MUON_RATE, _ADAM_RATE = 0.004, 0.0015
_WARM_UP_STEPS = 30
_DECAYING = 0.7
"""The rates fall to zero over this last share of the steps."""
_FIRST_PASS_WEIGHT = 0.5


class Learner:
    """Muon moves the hidden layers' kernels, as matrices, and Adam the rest.

    The networks have no normalisation, and under Adam alone their activations run away.
    """

    def __init__(self, design: Design, seed: int, device: str, checkpoint: Path) -> None:
        torch.manual_seed(seed)
        self.passes = Passes(design).to(device, memory_format=torch.channels_last)
        self.step, self._seed, self._checkpoint = 0, seed, checkpoint
        self._gains: list[Tensor] = []
        named = dict(self.passes.named_parameters())
        hidden = [name for name in named if name.endswith("weight") and "head" not in name]
        self._kernels = [named.pop(name) for name in hidden]
        self._matrices = [_as_matrix(each.detach()) for each in self._kernels]
        self._optimisers = [
            torch.optim.Muon(self._matrices, weight_decay=0.03),
            torch.optim.Adam(named.values()),
        ]
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location=device)
            self.passes.load_state_dict(saved["weights"])
            for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
            self.step = saved["step"]

    def learn(self, pool: Pool, batch_sources: int, steps: int) -> None:
        """One step. Its number alone seeds it, so a resumed run is the same run."""
        rng = np.random.default_rng([self._seed, 2, self.step])
        torch.manual_seed(int(rng.integers(2**62)))
        scores = self._scores(pool.batch(rng, batch_sources))
        self.passes.zero_grad()
        (-scores[-1] - _FIRST_PASS_WEIGHT * scores[1]).backward()
        if torch.nn.utils.clip_grad_norm_(self.passes.parameters(), 0.3).isfinite():
            for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
                matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
            pace = min((self.step + 1) / _WARM_UP_STEPS, 1, (1 - self.step / steps) / _DECAYING)
            for optimiser, rate in zip(self._optimisers, (_MUON_RATE, _ADAM_RATE), strict=True):
                optimiser.param_groups[0]["lr"] = rate * pace
                optimiser.step()
            self._gains.append((scores - scores[0]).detach()[1:])
        self.step += 1

    def report(self, held_out: Pool) -> str:
        """The mean gain over `spatial` after each pass, in dB."""
        self.passes.eval()
        with torch.no_grad():
            whole = ({name: each[None] for name, each in ex.items()} for ex in held_out.examples)
            scores = torch.stack([self._scores(each) for each in whole]).cpu().numpy()
        self.passes.train()
        trained, self._gains = torch.stack(self._gains).mean(0).cpu().numpy(), []
        gains = scores[:, 1:] - scores[:, :1]
        return (
            f"step {self.step}, training {trained.round(2)}, held out {gains.mean(0).round(2)} "
            f"over {scores[:, 0].mean():.2f}, at worst {gains[:, -1].min():.2f}"
        )

    def save(self) -> None:
        optimisers = [each.state_dict() for each in self._optimisers]
        state = {"weights": self.passes.state_dict(), "optimisers": optimisers, "step": self.step}
        partial = self._checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self._checkpoint)

    def _scores(self, batch: Example) -> Tensor:
        truth, edge = batch["truth"], 3 * hop_of(batch)
        return torch.stack([errors_db(each, truth, edge).mean() for each in self.passes(batch)])


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, with one row an output."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
