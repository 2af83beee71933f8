"""Times a command as a whole process, and finds its peak memory."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

UNMINGLE = Path(sys.executable).with_name("unmingle")

_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A child's peak starts at that of its parent, so the parent must be small."""


class Usage(NamedTuple):
    seconds: float
    mib: float


def usage(*command: object, environment: Mapping[str, str] = {}) -> Usage:
    """Version 0.1.0 leaves onnxruntime's telemetry on, so it is turned off here."""
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)],
        env={**os.environ, "ORT_DISABLE_TELEMETRY": "1", **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, kib = map(float, done.stdout.split())
    return Usage(seconds, kib / 1024)
