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
)
from unmingle.jobs.tables import jobs, now

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 1.0


@contextmanager
def sweeping(backend: Backend, queue: Queue) -> Iterator[None]:
    """Sweep in the background. A chore that fails holds up no other, and is tried again."""
    chores: dict[str, Callable[[], None]] = {
        "recover expired leases": backend.leases.recover_expired,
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


def remove_dead_files(backend: Backend) -> None:
    """Remove deleted jobs, abandoned uploads, and the files of attempts that came to nothing."""
    due = jobs.c.sweep_at <= now
    # Changing the state first means that an upload can't be queued while its files go.
    abandoned = jobs.update().where(due, jobs.c.status == RECEIVING)
    change(backend.engine, abandoned.values(status=DELETED))

    with backend.engine.connect() as connection:
        rows = connection.execute(jobs.select().where(due)).all()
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
