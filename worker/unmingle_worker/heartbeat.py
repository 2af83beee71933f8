"""Keeping a job's lease while it runs, and stopping the work when the lease is gone."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from unmingle.jobs.leases import Leases
from unmingle.jobs.periodic import run_periodically
from unmingle.jobs.record import Job
from unmingle_worker.eta import EtaEstimator

RENEW_SECONDS = 1.0
_TICK_SECONDS = 0.1


class Interrupted(Exception):
    """The worker is shutting down, or the job is no longer its own."""


class Heartbeat:
    """A progress hook that writes the progress to the job's row, and interrupts the work."""

    def __init__(self, leases: Leases, job: Job, stopping: threading.Event) -> None:
        self._leases, self._job, self._stopping = leases, job, stopping
        self._latest = (job.stage, job.fraction)
        self._tried_at = self._renewed_at = time.monotonic()
        self._lost = False
        self._eta = EtaEstimator()

    def __call__(self, stage: str, fraction: float) -> None:
        if self.interrupted:
            raise Interrupted
        self._latest = (stage, max(fraction, self._latest[1]))  # A file may be sent again.

    @property
    def interrupted(self) -> bool:
        return self._lost or self._stopping.is_set()

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Renew in the background. In an outage the work goes on: publishing is conditional."""
        with run_periodically("renew the lease", self._tick, _TICK_SECONDS):
            yield

    def confirm(self) -> None:
        """Make sure that the lease has time left, as it may not after a freeze or an outage."""
        if time.monotonic() - self._renewed_at > self._leases.seconds / 2:
            self._renew()
        if self.interrupted:
            raise Interrupted

    def _tick(self) -> None:
        if self._lost:
            return
        if self._stopping.is_set():  # From here, since the work may be deep in a kernel.
            self._leases.release(self._job)
            self._lost = True
        elif time.monotonic() - self._tried_at >= RENEW_SECONDS:
            self._renew()

    def _renew(self) -> None:
        self._tried_at = asked_at = time.monotonic()
        stage, fraction = self._latest
        seconds_left = self._eta.seconds_left(asked_at, fraction)
        if self._leases.renew(self._job, stage, fraction, seconds_left):
            self._renewed_at = asked_at
        else:
            self._lost = True
