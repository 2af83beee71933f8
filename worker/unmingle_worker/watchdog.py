"""Ending a worker process whose job hangs. Nothing less stops native code."""

import faulthandler
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from unmingle.jobs.leases import Leases
from unmingle.jobs.logs import event
from unmingle.jobs.periodic import run_periodically
from unmingle.jobs.record import Failure, Job
from unmingle.separation.cost import JobCost

logger = logging.getLogger(__name__)

_STALLS_ALLOWED = 4
_SLOWDOWN_ALLOWED = 100
_TICK_SECONDS = 0.5
_STDERR = 2


def time_limit(job: Job, stall_seconds: float) -> float:
    """The longest that a separation may take, even if it keeps reporting progress."""
    predicted = JobCost.of(job.options, job.input).seconds if job.input else 0
    return _STALLS_ALLOWED * stall_seconds + _SLOWDOWN_ALLOWED * predicted


class Watchdog:
    def __init__(self, leases: Leases, job: Job, stall_seconds: float) -> None:
        self._leases, self._job, self._stall_seconds = leases, job, stall_seconds
        self._started_at = self._progress_at = time.monotonic()

    def reset(self) -> None:
        """Restart the stall timer, since the work has made progress."""
        self._progress_at = time.monotonic()

    def discount_outage(self) -> None:
        """Count the time since the last progress against no limit: an outage took it."""
        now = time.monotonic()
        self._started_at += now - self._progress_at
        self._progress_at = now

    @contextmanager
    def watching(self) -> Iterator[None]:
        tick = partial(self._tick, time_limit(self._job, self._stall_seconds))
        try:
            self._arm()
            with run_periodically("watch the job", tick, _TICK_SECONDS):
                yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _arm(self) -> None:
        """Code that hangs with the GIL stops this watchdog too. faulthandler's needs no GIL."""
        seconds = self._stall_seconds + self._leases.seconds
        faulthandler.dump_traceback_later(seconds, exit=True, file=_STDERR)

    def _tick(self, limit: float) -> None:
        self._arm()
        now = time.monotonic()
        if now - self._progress_at > self._stall_seconds:
            self._terminate(f"made no progress for {self._stall_seconds:,.0f} s")
        elif now - self._started_at > limit:
            self._terminate(f"ran past its limit of {limit:,.0f} s")

    def _terminate(self, cause: str) -> None:
        logger.error("The attempt %s", cause, extra=event("attempt_timed_out"))
        faulthandler.dump_traceback(file=_STDERR)
        detail = f"The job's last attempt {cause}. Ask the operator to look for its id in the log."
        try:
            self._leases.abort(self._job, Failure(code="timed_out", detail=detail))
        finally:
            os._exit(1)
