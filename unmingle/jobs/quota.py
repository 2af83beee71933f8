"""One owner's limits on waiting jobs and stored bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import ByteSize

from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import RECEIVING
from unmingle.jobs.sqlite import is_sqlite
from unmingle.jobs.tables import jobs
from unmingle.schema.job import Status


@dataclass(frozen=True)
class Quota:
    waiting_jobs: int
    stored_bytes: int | None

    def check_queue(self, connection: sa.Connection, owner: str) -> None:
        """Refuse one more job if the owner has too many waiting."""
        waiting = connection.execute(sa.select(sa.func.count()).where(waiting_for(owner)))
        if waiting.scalar_one() >= self.waiting_jobs:
            raise UnmingleError(
                "too_many_jobs",
                f"You have {self.waiting_jobs} waiting, the limit. Retry when a job has started.",
            )

    def check_bytes(
        self, connection: sa.Connection, owner: str, size: int, reserved: int = 0
    ) -> None:
        """Refuse a job of this size, of which so much is `reserved` already, unless it fits."""
        if self.stored_bytes is None or (more := size - reserved) <= 0:
            return
        if size > self.stored_bytes:
            raise UnmingleError(
                "too_much_stored",
                f"This job alone needs at least {_amount(size)} with its results, and you may "
                f"store {_amount(self.stored_bytes)} in all. Send a shorter recording, or ask for "
                "more room.",
            )
        if (used := stored_bytes(connection, owner)) + more > self.stored_bytes:
            raise UnmingleError(
                "too_much_stored",
                f"Your jobs take {_amount(used)} of the {_amount(self.stored_bytes)} that you may "
                "store, and this one doesn't fit with its results. Delete old jobs, then send it "
                "again.",
            )


def waiting_for(owner: str) -> sa.ColumnElement[bool]:
    """An owner's queued jobs, and those about to be."""
    return sa.and_(jobs.c.owner == owner, jobs.c.status.in_([RECEIVING, Status.QUEUED]))


def stored_bytes(connection: sa.Connection, owner: str) -> int:
    """The owner's uploads and results, with the room kept for results to come."""
    total = sa.func.sum(jobs.c.upload_bytes + jobs.c.result_bytes)
    return int(connection.scalar(sa.select(total).where(jobs.c.owner == owner)) or 0)


@contextmanager
def owner_transaction(engine: sa.Engine, owner: str) -> Iterator[sa.Connection]:
    """A transaction that waits for the owner's others, so that what it checks stays true."""
    with engine.begin() as connection:
        if is_sqlite(engine):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            lock = sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(owner, 0))
            connection.execute(sa.select(lock))
        yield connection


def _amount(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")
