"""What users do to job rows. Every change is one statement, conditional on the row's state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import sqlalchemy as sa

from unmingle.base.errors import UnmingleError
from unmingle.jobs.ballast import uses_ballast
from unmingle.jobs.database import change
from unmingle.jobs.erasure import TOMBSTONE
from unmingle.jobs.finishing import finish
from unmingle.jobs.quota import owner_transaction
from unmingle.jobs.record import UNFINISHED, Job
from unmingle.jobs.stats import QueueStats
from unmingle.jobs.tables import after_lease, jobs, now, visible
from unmingle.schema.job import Status

_EXPIRED_AT_ONCE = 1000

_count_queued = sa.select(sa.func.count()).where(jobs.c.status == Status.QUEUED)


def not_found() -> UnmingleError:
    return UnmingleError("job_not_found", "There is no job with this id. Was it deleted?")


@dataclass(frozen=True)
class JobStore:
    engine: sa.Engine

    def get(self, owner: str, job_id: str) -> Job:
        with self.engine.connect() as connection:
            row = connection.execute(jobs.select().where(_owned(owner, job_id))).first()
        if row is None:
            raise not_found()
        return Job.model_validate(row)

    def newest(
        self, owner: str, limit: int, *, status: Status | None = None, before: int | None = None
    ) -> list[Job]:
        """The owner's jobs, newest first, starting below the job number `before`."""
        query = jobs.select().where(jobs.c.owner == owner, visible)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if before is not None:
            query = query.where(jobs.c.number < before)
        with self.engine.connect() as connection:
            rows = connection.execute(query.order_by(jobs.c.number.desc()).limit(limit))
            return [Job.model_validate(row) for row in rows]

    def count_queued(self) -> int:
        """How many jobs wait for a worker."""
        with self.engine.connect() as connection:
            return connection.execute(_count_queued).scalar_one()

    def position(self, job: Job) -> int | None:
        """A queued job's position, where 1 runs next. Shorter jobs may yet pass it."""
        if job.status != Status.QUEUED:
            return None
        ahead = sa.tuple_(jobs.c.virtual_finish, jobs.c.number) < (job.virtual_finish, job.number)
        with self.engine.connect() as connection:
            return connection.execute(_count_queued.where(ahead)).scalar_one() + 1

    def queue_stats(self) -> QueueStats:
        with self.engine.connect() as connection:
            return QueueStats.read(connection)

    def unfinished(self, job_ids: Collection[str]) -> set[str]:
        """Those of these jobs that are still queued or running."""
        query = sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids), jobs.c.status.in_(UNFINISHED))
        with self.engine.connect() as connection:
            return set(connection.scalars(query))

    @uses_ballast
    def cancel(self, owner: str, job_id: str) -> Job:
        """Cancel the job unless it has ended, and return it either way."""
        with self.engine.begin() as connection:
            finish(connection, _owned(owner, job_id), Status.CANCELED)
        return self.get(owner, job_id)

    @uses_ballast
    def rename(self, owner: str, job_id: str, names: Sequence[str | None]) -> Job:
        """Name each source of a job that has succeeded. None leaves one, and "" clears it."""
        with owner_transaction(self.engine, owner) as connection:
            known = connection.scalar(sa.select(jobs.c.names).where(_owned(owner, job_id)))
            pairs = zip_longest(names, known or [])
            changed = [old if new is None else new or None for new, old in pairs]
            connection.execute(jobs.update().where(_owned(owner, job_id)).values(names=changed))
        return self.get(owner, job_id)

    def mark_deleted(self, owner: str, job_id: str) -> None:
        """Hide the job. The sweeper drops the row once it has made sure that no file is left."""
        hide = jobs.update().where(_owned(owner, job_id))
        if not change(self.engine, hide.values(**TOMBSTONE, sweep_at=after_lease)):
            raise not_found()

    def expired(self, retention_seconds: float) -> list[tuple[str, str]]:
        """The owner and id of each in a batch of the jobs that ended this long ago."""
        old = jobs.c.finished_at <= now - retention_seconds
        batch = sa.select(jobs.c.owner, jobs.c.id).where(old).limit(_EXPIRED_AT_ONCE)
        with self.engine.connect() as connection:
            return [(row.owner, row.id) for row in connection.execute(batch)]


def _owned(owner: str, job_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.id == job_id, jobs.c.owner == owner, visible)
