"""Gradient descent on examples that are held in memory."""

from collections.abc import Callable
from math import ceil

import torch
from torch import Tensor, nn


def fit(
    network: nn.Module,
    loss: Callable[[Tensor], Tensor],
    examples: int,
    *,
    batch: int,
    epochs: int,
    rate: float,
    decay: float = 0.02,
) -> None:
    """`loss` takes the numbers of a batch's examples. The network is left in evaluation mode."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    steps = epochs * ceil(examples / batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    network.train()
    for _ in range(epochs):
        for numbers in torch.randperm(examples).split(batch):
            optimiser.zero_grad()
            loss(numbers).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimiser.step()
            schedule.step()
    network.eval()
