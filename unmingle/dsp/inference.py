"""Loads trained networks into onnxruntime."""

from functools import cache
from pathlib import Path

import onnxruntime

# One pool of memory serves all networks. Left to itself, each would keep its own.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    None,
)


@cache
def session(weights: Path) -> onnxruntime.InferenceSession:
    """On one thread: pieces run side by side instead, so the thread count changes no sample."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan's memory for every size of piece.
    options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
