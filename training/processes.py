"""The processes that make examples, each on one core."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def makers(processes: int) -> Iterator[ProcessPoolExecutor]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # It is read before a process runs any of this file.
    executor = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _yielding)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _yielding() -> None:
    os.environ["UNMINGLE_THREADS"] = "1"
    os.nice(5)
