"""Keeping a job's lease while it runs, and stopping the work when the lease is gone."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import SQLAlchemyError

from unmingle.jobs.leases import Leases
from unmingle.jobs.record import Job
from unmingle.progress import Progress

logger = logging.getLogger(__name__)

RENEW_SECONDS = 1.0


class Interrupted(Exception):
    """The worker is shutting down, or the job is no longer its own."""


@contextmanager
def heartbeat(leases: Leases, job: Job, stopping: threading.Event) -> Iterator[Progress]:
    """Renew the lease in the background. Yields the hook that reports progress and interrupts."""
    latest = (job.stage, job.fraction)
    lost = threading.Event()
    done = threading.Event()

    def progress(stage: str, fraction: float) -> None:
        nonlocal latest
        if lost.is_set() or stopping.is_set():
            raise Interrupted
        latest = (stage, fraction)

    def renew() -> None:
        while not lost.is_set() and not done.wait(RENEW_SECONDS):
            try:
                if not leases.renew(job, *latest):
                    lost.set()
            except SQLAlchemyError as error:  # Work on: publishing is conditional anyway.
                logger.warning("Job %s: could not renew the lease: %s", job.id, error)

    thread = threading.Thread(target=renew, name="heartbeat")
    thread.start()
    try:
        yield progress
    finally:
        done.set()
        thread.join()
