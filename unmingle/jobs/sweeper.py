"""Cleaning up after crashes. Any number of processes may sweep at once."""

import logging
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from unmingle.base.errors import UnmingleError
from unmingle.jobs import intake
from unmingle.jobs.backend import Backend
from unmingle.jobs.ballast import refill_ballast
from unmingle.jobs.database import change
from unmingle.jobs.erasure import purge_log
from unmingle.jobs.leases import Leases
from unmingle.jobs.logs import event
from unmingle.jobs.periodic import run_periodically
from unmingle.jobs.queue import Queue
from unmingle.jobs.receipts import receipts_prefix, remove_unless_published, write_receipt
from unmingle.jobs.record import DELETED, JOBS_PREFIX, job_prefix
from unmingle.jobs.storage import until_full
from unmingle.jobs.tables import jobs, now
from unmingle.schema.job import Status

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 1.0
GRACE_PASSES = 3
"""How often the database must answer, after a lease has run out, before the job is taken away."""


@contextmanager
def sweeping(backend: Backend, queue: Queue) -> Iterator[None]:
    """Sweep in the background. A task that fails or waits holds up no other."""
    tasks: dict[str, Callable[[], None]] = {
        "recover expired leases": lease_recovery(backend.leases),
        "settle overdue uploads": lambda: backend.uploads.recover_overdue(backend.storage),
        "replace lost messages": lambda: queue.replenish(backend.store.count_queued()),
        "remove dead files": lambda: remove_dead_files(backend),
        "remove dead scratch folders": lambda: remove_dead_scratch(backend),
        "refill the ballast": lambda: refill_ballast(backend.engine),
        "find free disk space": lambda: backend.disk.check_free(),
        "look for unknown files": _once(lambda: report_unknown_files(backend)),
    }
    if retention := backend.settings.retention_seconds:
        tasks["delete old jobs"] = lambda: delete_old_jobs(backend, retention)
    with ExitStack() as stack:
        for name, task in tasks.items():
            stack.enter_context(run_periodically(name, task, INTERVAL_SECONDS))
        yield


def lease_recovery(leases: Leases) -> Callable[[], None]:
    """The task that takes jobs from silent workers.

    While the database is down nobody can renew, so an expired lease alone proves nothing. Judging
    by the time of a few passes ago gives every live worker the chance to renew first.
    """
    passes: deque[float] = deque(maxlen=GRACE_PASSES + 1)

    def recover() -> None:
        passes.append(leases.clock())
        if len(passes) > GRACE_PASSES:
            leases.recover_expired(by=passes[0])

    return recover


def remove_dead_files(backend: Backend) -> None:
    """Remove deleted jobs, abandoned uploads, and ended jobs' attempts that came to nothing.

    An unfinished job loses no file: its row may be from a backup, and the job long published.
    """
    due = sa.select(jobs.c.id, jobs.c.status, jobs.c.attempt).where(jobs.c.sweep_at <= now)
    with backend.engine.connect() as connection:
        rows = connection.execute(due).all()
    refusals: list[PermissionError] = []
    _finish_deleting(backend, [row.id for row in rows if row.status == DELETED], refusals)
    for row in rows:
        if row.status != DELETED:
            # A receipt that must wait for room holds up no other job's files.
            with until_full(), _collecting(refusals):
                _clean_up_attempts(backend, row.id, row.status, row.attempt)
    if refusals:
        raise refusals[0]


@contextmanager
def _collecting(refusals: list[PermissionError]) -> Iterator[None]:
    """A file that may not be removed, such as another user's, holds up only its own job."""
    try:
        yield
    except PermissionError as error:
        refusals.append(error)


def _finish_deleting(backend: Backend, job_ids: list[str], refusals: list[PermissionError]) -> None:
    """A row goes last, so that it answers for the job's files and names until they are gone."""
    emptied = []
    for job_id in job_ids:
        with _collecting(refusals):
            backend.storage.remove(job_prefix(job_id))
            backend.storage.remove(receipts_prefix(job_id))
            emptied.append(job_id)
    if emptied and purge_log(backend.engine):
        for job_id in emptied:
            change(backend.engine, jobs.delete().where(jobs.c.id == job_id))


def _clean_up_attempts(backend: Backend, job_id: str, status: str, last: int) -> None:
    for attempt in range(1, last + 1):
        if attempt == last and status == Status.SUCCEEDED:
            write_receipt(backend.storage, job_id, attempt)
        else:
            remove_unless_published(backend.storage, job_id, attempt)
    unchanged = jobs.update().where(jobs.c.id == job_id, jobs.c.status == status)
    if not change(backend.engine, unchanged.values(sweep_at=None)):  # Deleted meanwhile.
        backend.storage.remove(receipts_prefix(job_id))


def delete_old_jobs(backend: Backend, retention_seconds: float) -> None:
    """Delete, as their owners would, a batch of the jobs that ended this long ago."""
    for owner, job_id in backend.store.expired(retention_seconds):
        try:
            intake.erase(backend, owner, job_id)
        except UnmingleError as error:
            if error.code != "job_not_found":  # Its owner or another sweeper was quicker.
                raise


def remove_dead_scratch(backend: Backend) -> None:
    """Remove the working folders, on this host, of attempts that no longer run."""
    # Listed before the rows are read, so that an attempt that starts in between is left alone.
    folders = set(backend.scratch_dir.glob("*.*"))
    if folders:
        for folder in folders - {backend.scratch_folder(*each) for each in backend.leases.held()}:
            shutil.rmtree(folder, ignore_errors=True)


def report_unknown_files(backend: Backend) -> None:
    """Log the stored jobs that no row knows. After a restore they may be the only copy."""
    stored = set(backend.storage.children(JOBS_PREFIX))
    with backend.engine.connect() as connection:
        unknown = stored.difference(connection.scalars(sa.select(jobs.c.id)))
    for job_id in sorted(unknown):
        if backend.storage.keys(prefix := job_prefix(job_id)):
            logger.warning(
                "No job knows the files under %s. They are kept.",
                prefix,
                extra=event("unknown_files", job_id=job_id),
            )


def _once(task: Callable[[], None]) -> Callable[[], None]:
    """A task that is over as soon as it has succeeded."""
    done = threading.Event()

    def run() -> None:
        if not done.is_set():
            task()
            done.set()

    return run
