"""Writes the trained networks as ONNX, and the outputs against which a test checks them."""

from pathlib import Path

import numpy as np
import torch

from training.passes import Passes
from training.to_onnx import write_onnx
from unmingle.separation.methods.refiner.networks import FOLDER


def export(passes: Passes, folder: Path | None) -> None:
    folder, passes = folder or FOLDER, passes.cpu().eval().to(memory_format=torch.contiguous_format)
    folder.mkdir(parents=True, exist_ok=True)
    rng, stored = np.random.default_rng(0), {}
    for name, network in (("long", passes.long), ("short", passes.short)):
        names = ["real", "imag", "cues"][: 3 if name == "long" else 2]
        inputs = [rng.normal(size=(1, 3, 2, 32, 16)).astype(np.float16) for _ in names]
        tensors = tuple(torch.from_numpy(each).float() for each in inputs)
        free = {each: (tensor, [1, 2, 3, 4]) for each, tensor in zip(names, tensors, strict=True)}
        write_onnx(network, folder / f"{name}.onnx", free, ["out"])
        stored |= {f"{name}_{each}": array for each, array in zip(names, inputs, strict=True)}
        stored[f"{name}_out"] = network(*tensors).detach().numpy()
    np.savez(folder / "trained_outputs.npz", **stored)
