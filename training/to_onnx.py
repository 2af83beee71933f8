"""Writes a trained network as ONNX."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn


def write_onnx(
    network: nn.Module,
    path: Path,
    inputs: Mapping[str, tuple[Tensor, Sequence[int]]],
    outputs: Sequence[str],
) -> None:
    """`inputs` has an example of each, and those of its axes whose size may be any."""
    with warnings.catch_warnings(action="ignore"):  # The tracer's, about sizes that are fixed.
        torch.onnx.export(
            network,
            tuple(example for example, _ in inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: list(axes) for name, (_, axes) in inputs.items()},
            opset_version=17,
            dynamo=False,
        )
