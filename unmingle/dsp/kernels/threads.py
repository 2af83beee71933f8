"""Runs kernels on all cores.

Work is cut into blocks whose size doesn't depend on the number of threads, so neither does any
result. numba's own `parallel=True` is avoided because it kills a process that forks later.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, unreported

Result = TypeVar("Result")

_REPORT_SECONDS = 0.25
_BLOCK_BYTES = 2**20
_NAME = "unmingle-kernels"


def block_size(item_bytes: int) -> int:
    """So many items that a block's temporary arrays stay small, as every thread has its own."""
    return max(1, _BLOCK_BYTES // item_bytes)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_NAME)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.


def in_blocks(
    work: Callable[[slice], Result],
    count: int,
    size: int = 128,
    *,
    progress: Progress = unreported,
    stage: str = "",
    threads: int | None = None,
) -> list[Result]:
    """Call `work` on each block of `range(count)`, and return the results in order.

    `progress` is called after each block, and now and then during a slow one. If it raises, the
    blocks not yet begun are dropped. Work that takes much memory may ask for fewer `threads`.
    A call from within `work` stays on that thread.
    """
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    if threading.current_thread().name.startswith(_NAME):
        return list(map(work, blocks))
    pool = _pool(threads or thread_count())
    futures = [pool.submit(work, block) for block in blocks]
    try:
        results = []
        for block, future in zip(blocks, futures, strict=True):
            while not wait([future], _REPORT_SECONDS).done:
                progress(stage, block.start / count)
            results.append(future.result())
            progress(stage, block.stop / count)
        return results
    finally:
        for future in futures:
            future.cancel()
