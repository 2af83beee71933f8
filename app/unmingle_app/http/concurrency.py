"""Keeping long requests from starving the others: a limit for each owner, and separate threads."""

import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from unmingle.base.errors import UnmingleError

T = TypeVar("T")


class ConcurrencyLimit:
    """Counts one kind of long request for each owner. For use on the event loop alone."""

    def __init__(self, kind: str, limit: int) -> None:
        self._kind = kind
        self._limit = limit
        self._open: Counter[str] = Counter()

    @contextmanager
    def acquire(self, owner: str) -> Iterator[None]:
        if self._open[owner] >= self._limit:
            raise UnmingleError(
                "too_many_requests",
                f"You have {self._limit} {self._kind} open, the limit. Retry when one has ended.",
            )
        self._open[owner] += 1
        try:
            yield
        finally:
            self._open[owner] -= 1


async def in_own_thread(work: Callable[[], T]) -> T:
    """Run what a long request does with storage, outside the pool that short requests share."""
    return await to_thread.run_sync(work, limiter=CapacityLimiter(math.inf))


async def streamed(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """A blocking stream as the body of a reply."""
    while (chunk := await in_own_thread(lambda: next(chunks, None))) is not None:
        yield chunk
