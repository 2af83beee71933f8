"""Finishes one block on another thread while the caller makes the next."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias

from unmingle.base.cpus import thread_count

Follower: TypeAlias = Callable[[Callable[[], object]], object]
"""Takes tasks, and runs them in order. It raises what an earlier one raised."""


@contextmanager
def follower(most_pending: int) -> Iterator[Follower]:
    """At the end no task runs any more, and unless there was an error, all are done."""
    if thread_count() == 1:
        yield lambda task: task()
        return
    pool = ThreadPoolExecutor(1, thread_name_prefix="unmingle-follower")
    pending: deque[Future[object]] = deque()

    def follow(task: Callable[[], object]) -> None:
        if len(pending) == most_pending:
            pending.popleft().result()
        pending.append(pool.submit(task))

    try:
        yield follow
        for each in pending:
            each.result()
    finally:
        pool.shutdown(cancel_futures=True)
