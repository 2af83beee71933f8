"""Runs kernels on all cores.

Work is cut into blocks whose size doesn't depend on the number of threads, so neither does any
result. numba's own `parallel=True` is avoided because it kills a process that forks later.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import cache
from typing import Generic, TypeVar

from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, unreported

Result = TypeVar("Result")

_REPORT_SECONDS = 0.25
_BLOCK_BYTES = 2**20
_in_a_block = ContextVar("in_a_block", default=False)


def block_size(item_bytes: int) -> int:
    """So many items that a block's temporary arrays stay small, as every thread has its own."""
    return max(1, _BLOCK_BYTES // item_bytes)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="unmingle-kernels")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.


class _Blocks(Generic[Result]):
    """Each thread takes the next one, which costs far less than a future for each."""

    def __init__(self, work: Callable[[slice], Result], count: int, size: int) -> None:
        self._work = work
        self.waiting = deque(slice(at, min(at + size, count)) for at in range(0, count, size))
        self.results: dict[int, Result] = {}

    def drain(self) -> None:
        token = _in_a_block.set(True)
        try:
            while block := self._next():
                self.results[block.start] = self._work(block)
        finally:
            self.waiting.clear()
            _in_a_block.reset(token)

    def _next(self) -> slice | None:
        try:
            return self.waiting.popleft()
        except IndexError:
            return None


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

    `progress` is called now and then, and at the end. If it raises, the blocks not yet begun are
    dropped. With none to call, the caller's thread works too. Work that takes much memory may ask
    for fewer `threads`. A call from within `work` stays on that thread, and reports nothing.
    """
    blocks, most = _Blocks(work, count, size), thread_count()
    total, nested = len(blocks.waiting), _in_a_block.get()
    joins = nested or progress is unreported
    wanted = 1 if nested else min(threads or most, most, total)
    helpers: list[Future[None]] = [_pool(most).submit(blocks.drain) for _ in range(wanted - joins)]
    try:
        if joins:
            blocks.drain()
            helpers = [each for each in helpers if not each.cancel()]
        while wait(helpers, _REPORT_SECONDS).not_done:
            progress(stage, len(blocks.results) / total)
    finally:
        blocks.waiting.clear()
    for each in helpers:
        each.result()
    if not nested:
        progress(stage, 1)
    return [blocks.results[start] for start in range(0, count, size)]
