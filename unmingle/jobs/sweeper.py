"""Putting right what crashes leave behind. Any number of processes may sweep at once."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from unmingle.jobs.backend import Backend
from unmingle.jobs.database import change
from unmingle.jobs.queue import Queue
from unmingle.jobs.record import (
    DELETED,
    JOBS_PREFIX,
    RECEIVING,
    Status,
    attempt_prefix,
    job_prefix,
    upload_key,
)
from unmingle.jobs.tables import jobs, now

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 1.0

_due = jobs.c.sweep_at <= now


@contextmanager
def sweeping(backend: Backend, queue: Queue) -> Iterator[None]:
    """Sweep in the background. A chore that fails holds up no other, and is tried again."""
    chores: dict[str, Callable[[], None]] = {
        "recover expired leases": backend.leases.recover_expired,
        "settle overdue uploads": lambda: settle_overdue_uploads(backend),
        "replace lost messages": lambda: queue.replenish(backend.store.count_queued()),
        "remove dead files": lambda: remove_dead_files(backend),
        "remove dead scratch folders": lambda: remove_dead_scratch(backend),
    }
    done = threading.Event()

    def run() -> None:
        _try("look for unknown files", lambda: report_unknown_files(backend))
        while not done.wait(INTERVAL_SECONDS):
            for name, chore in chores.items():
                _try(name, chore)

    thread = threading.Thread(target=run, name="sweeper")
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def settle_overdue_uploads(backend: Backend) -> None:
    """Queue the hidden rows whose files all arrived, and abandon the others.

    Such a row may come from a restored backup, taken just before its job was accepted. So only a
    missing file proves that nobody was promised the job.
    """
    with backend.engine.connect() as connection:
        rows = connection.execute(jobs.select().where(_due, jobs.c.status == RECEIVING)).all()
    for row in rows:
        try:
            for role, names in row.uploads.items():
                for position in range(len(names)):
                    backend.storage.size(upload_key(row.id, role, position))
        except FileNotFoundError:
            backend.store.abandon(row.id)
        else:
            backend.store.enqueue(row.id)


def remove_dead_files(backend: Backend) -> None:
    """Remove deleted jobs, abandoned uploads, and the files of attempts that came to nothing."""
    due = jobs.select().where(_due, jobs.c.status != RECEIVING)
    with backend.engine.connect() as connection:
        rows = connection.execute(due).all()
    for row in rows:
        if row.status == DELETED:
            backend.storage.remove(job_prefix(row.id))
            change(backend.engine, jobs.delete().where(jobs.c.id == row.id))
            continue
        alive = row.attempt if row.status in (Status.RUNNING, Status.SUCCEEDED) else None
        for attempt in range(1, row.attempt + 1):
            if attempt != alive:
                backend.storage.remove(attempt_prefix(row.id, attempt))
        unchanged = jobs.update().where(
            jobs.c.id == row.id, jobs.c.status == row.status, jobs.c.attempt == row.attempt
        )
        change(backend.engine, unchanged.values(sweep_at=None))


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
        logger.warning("No job knows the files under %s. They are kept.", job_prefix(job_id))


def _try(name: str, chore: Callable[[], None]) -> None:
    try:
        chore()
    except Exception as error:
        logger.warning("The sweeper could not %s: %s", name, error)
