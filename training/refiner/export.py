"""Each trained pass, whole, as ONNX with its convolutions in 8 bits, and their manifest."""

import hashlib
from collections.abc import Iterable, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import Tensor

from training.refiner.passes import Passes
from training.refiner.pool import load
from training.to_onnx import write_onnx
from unmingle.dsp.kernels.lanes import WIDTH
from unmingle.separation.methods.refiner.manifest import FILE, Manifest

_FREE_AXES = {"images": [0, 1, 2, 3], "cues": [1, 2, 3]}


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, inputs: Iterable[dict[str, Tensor]]) -> None:
        self._inputs = ({name: x.numpy() for name, x in each.items()} for each in inputs)

    def get_next(self) -> dict | None:
        return next(self._inputs, None)


def export(passes: Passes, steps: int, examples: Sequence[Path], folder: Path) -> None:
    """The examples show the range of each layer's numbers."""
    passes = deepcopy(passes).eval().to(memory_format=torch.contiguous_format)
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    for name, inputs in _inputs(passes, examples).items():
        path, free = folder / f"{name}.onnx", inputs[0].items()
        outputs = ["added", "changes"][: len(inputs[0])]
        with TemporaryDirectory() as scratch:
            exact = Path(scratch, "exact.onnx")
            write_onnx(
                passes.networks[name], exact, {k: (x, _FREE_AXES[k]) for k, x in free}, outputs
            )
            _quantise(exact, path, inputs)
        digest.update(path.read_bytes())
    manifest = passes.manifest.model_copy(
        update={"version": digest.hexdigest()[:12], "steps": steps}
    )
    (folder / FILE).write_text(manifest.model_dump_json(indent=2) + "\n")


def exported(folder: Path) -> Passes:
    """The passes that were written there, with their weights as they were rounded."""
    passes = Passes(Manifest.read(folder))
    for name, network in passes.networks.items():
        stored = onnx.load(folder / f"{name}.onnx").graph.initializer
        arrays = {each.name: onnx.numpy_helper.to_array(each) for each in stored}
        for key, weights in network.state_dict().items():
            scales = arrays[f"{key}_scale" if weights.ndim > 1 else f"{key}_quantized_scale"]
            weights.copy_(torch.tensor((arrays[f"{key}_quantized"].T * scales).T))
    return passes


def _inputs(passes: Passes, examples: Sequence[Path]) -> dict[str, list[dict[str, Tensor]]]:
    """Those that each pass gets, for a short cut of each example."""
    inputs: dict[str, list[dict[str, Tensor]]] = {name: [] for name in passes.networks}
    hooks = [
        network.register_forward_pre_hook(
            lambda _, given, name=name: inputs[name].append(
                dict(zip(_FREE_AXES, given, strict=False))
            )
        )
        for name, network in passes.networks.items()
    ]
    for example in map(load, examples):
        with torch.no_grad():
            list(passes(example.cut(example.odds(2 * WIDTH).argmax(), 2 * WIDTH)[0]))
    for each in hooks:
        each.remove()
    return inputs


def _quantise(exact: Path, path: Path, inputs: Iterable[dict[str, Tensor]]) -> None:
    """Weights have 7 bits: with more, their sums overflow on a processor that has only AVX2."""
    nodes = [each.name for each in onnx.load(exact).graph.node if each.name.startswith("/unet/")]
    quantization.quantize_static(
        exact,
        path,
        _Reader(inputs),
        nodes_to_quantize=nodes,
        op_types_to_quantize=["Conv", "Relu", "Add", "Gather", "Transpose"],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,
        extra_options={"CalibMovingAverage": True},
    )
    _tidy(path)


def _tidy(path: Path) -> None:
    """Spare each run the dequantising of arrays whose shape alone is read, and each load the
    folding of constants."""
    model = onnx.load(path)
    nodes = model.graph.node
    quantised = {n.output[0]: n.input[0] for n in nodes if n.op_type == "DequantizeLinear"}
    for node in nodes:
        if node.op_type == "Shape":
            node.input[0] = quantised.get(node.input[0], node.input[0])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
