"""Holding a reply until its job ends: `Prefer: wait=N` of RFC 7240."""

import asyncio
import re
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from unmingle.jobs.record import UNFINISHED, Job
from unmingle.jobs.store import JobStore

MAX_WAIT_SECONDS = 60
POLL_SECONDS = 0.025


def preferred_wait(prefer: str) -> float:
    """The seconds that a Prefer header asks to wait. Preferences not understood are ignored."""
    match = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', prefer, re.IGNORECASE)
    return min(float(match[1]), MAX_WAIT_SECONDS) if match else 0


class WaitingRoom:
    """Watches the database, which sees every worker, with one query for all who wait."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._waiters: dict[asyncio.Event, str] = {}
        self._watcher: asyncio.Task[None] | None = None
        self._closed = False

    async def wait(self, job: Job, seconds: float) -> Job:
        """The job when it has ended, or as it is when the time is up."""
        if job.status not in UNFINISHED or not seconds:
            return job
        ended = asyncio.Event()
        self._waiters[ended] = job.id
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiters[ended]
        return await run_in_threadpool(self._store.get, job.owner, job.id)

    def close(self) -> None:
        """Let everyone go, so that no wait holds up a shutdown."""
        self._closed = True

    async def _watch(self) -> None:
        while waiters := dict(self._waiters):
            with suppress(SQLAlchemyError):  # Each waiter's own reading reports a lasting outage.
                unfinished = await run_in_threadpool(self._store.unfinished, {*waiters.values()})
                for ended, job_id in waiters.items():
                    if self._closed or job_id not in unfinished:
                        ended.set()
            await asyncio.sleep(POLL_SECONDS)
