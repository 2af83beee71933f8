"""Separates overlapping voices in recordings made with two or more microphones.

The names listed in `__init__.pyi` load on first use, so importing the package loads no numba.
"""

import os

import lazy_loader

# onnxruntime reports to its makers unless this is set when it loads. Every use of it in this
# project, in any process, comes after this package is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
