"""Loads trained networks into onnxruntime."""

from functools import cache
from pathlib import Path

import onnxruntime


@cache
def session(weights: Path) -> onnxruntime.InferenceSession:
    """On one thread: pieces run side by side instead, so the thread count changes no sample."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Either would keep memory from the other stages.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
