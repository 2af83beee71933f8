"""Gradient descent for convolutional networks: Muon (Jordan and others, 2024) beside Adam."""

from typing import Any

import torch
from torch import Tensor, nn

CPU_HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
"""A processor without it emulates it, many times slower than single precision."""

_RISING, _FALLING = 0.01, 0.7
"""The rates rise from zero over the first share of a run, and fall to zero over the last."""
_NARROWEST = 16


class Optimiser:
    """Muon moves the channels-last kernels of hidden layers, as matrices, and Adam the rest."""

    def __init__(
        self, network: nn.Module, muon_rate: float, adam_rate: float, decay: float
    ) -> None:
        self._network, self._rates = network, (muon_rate, adam_rate)
        self._kernels = [each for each in network.parameters() if _is_hidden(each)]
        self._matrices = [_as_matrix(each.detach()) for each in self._kernels]
        others = [each for each in network.parameters() if not _is_hidden(each)]
        self._parts = [
            torch.optim.Muon(self._matrices, weight_decay=decay),
            torch.optim.Adam(others, fused=True),
        ]

    def step(self, done: float) -> None:
        """Follow the gradients, once this share of the run is done, and clear them."""
        if nn.utils.clip_grad_norm_(self._network.parameters(), 1).isfinite():
            for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
                matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
            pace = min(0.02 + done / _RISING, 1, (1 - done) / _FALLING)
            for part, rate in zip(self._parts, self._rates, strict=True):
                part.param_groups[0]["lr"] = rate * pace
                part.step()
        self._network.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [each.state_dict() for each in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _is_hidden(weights: Tensor) -> bool:
    return weights.ndim == 4 and min(len(weights), weights[0].numel()) >= _NARROWEST


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view with one row an output."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
