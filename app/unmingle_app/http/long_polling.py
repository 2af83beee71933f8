"""Long polling. A reply is held until its job ends: `Prefer: wait=N` of RFC 7240."""

import asyncio
import re
from contextlib import suppress

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from unmingle.base.errors import UnmingleError
from unmingle.jobs.store import JobStore

MAX_WAIT_SECONDS = 60
POLL_SECONDS = 0.025


def preferred_wait(prefer: str) -> float:
    """The seconds that a Prefer header asks to wait. Preferences not understood are ignored."""
    match = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', prefer, re.IGNORECASE)
    return min(float(match[1]), MAX_WAIT_SECONDS) if match else 0


class LongPoller:
    """Watches the database, which sees every worker, with one query for all who wait."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._waiters: dict[asyncio.Event, str] = {}
        self._watcher: asyncio.Task[None] | None = None
        self.closed = False

    async def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job has ended or the time is up."""
        if self.closed:
            return
        ended = asyncio.Event()
        self._waiters[ended] = job_id
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await ended.wait()
        finally:
            del self._waiters[ended]

    async def hold(self, request: Request, job_id: str, seconds: float) -> None:
        """Wait, but no longer than the client does."""
        either = [
            asyncio.create_task(self.wait(job_id, seconds)),
            asyncio.create_task(_disconnected(request)),
        ]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in either:
                task.cancel()

    def close(self) -> None:
        """End every wait, so that none holds up a shutdown."""
        self.closed = True
        for ended in self._waiters:
            ended.set()

    async def _watch(self) -> None:
        while waiters := dict(self._waiters):
            # Each waiter's own reading reports a lasting outage.
            with suppress(SQLAlchemyError, UnmingleError):
                unfinished = await run_in_threadpool(self._store.unfinished, {*waiters.values()})
                for ended, job_id in waiters.items():
                    if job_id not in unfinished:
                        ended.set()
            await asyncio.sleep(POLL_SECONDS)


async def _disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
