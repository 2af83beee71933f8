"""The processes that make examples, each on one core."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def makers(processes: int) -> Iterator[ProcessPoolExecutor]:
    os.environ.update(UNMINGLE_THREADS="1", OPENBLAS_NUM_THREADS="1")
    executor = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), os.nice, (5,))
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)
