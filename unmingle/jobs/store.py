"""What users do to job rows. Every change is one statement, conditional on the row's state."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from uuid import uuid4

import sqlalchemy as sa

from unmingle.admission import Admission
from unmingle.errors import UnmingleError
from unmingle.jobs.database import change
from unmingle.jobs.record import DELETED, RECEIVING, UNFINISHED, Job, Role, Status
from unmingle.jobs.tables import jobs, now

RECEIVING_SECONDS = 3600
"""How long an upload may take to reach storage before the sweeper settles its row."""

_visible = jobs.c.status.not_in([RECEIVING, DELETED])

# A worker that holds a lease may go on writing until it notices, so sweep when the lease is over.
_once_unattended = sa.func.coalesce(jobs.c.lease_until, now)


def not_found() -> UnmingleError:
    return UnmingleError("job_not_found", "There is no job with this id. Was it deleted?")


@dataclass(frozen=True)
class JobStore:
    engine: sa.Engine

    def reserve(
        self, owner: str, admission: Admission, uploads: Mapping[Role, Sequence[str]]
    ) -> str:
        """Insert a hidden row for files that are about to be stored, and return its id."""
        job_id = uuid4().hex
        row = jobs.insert().values(
            id=job_id,
            owner=owner,
            status=RECEIVING,
            uploads=uploads,
            input=admission.input.model_dump(),
            options=admission.options.model_dump(),
            warnings=[asdict(warning) for warning in admission.warnings],
            created_at=now,
            sweep_at=now + RECEIVING_SECONDS,
        )
        change(self.engine, row)
        return job_id

    def enqueue(self, job_id: str) -> Job | None:
        """Reveal a reserved row, now that its files are safe. None if it is no longer reserved."""
        reveal = (
            jobs.update()
            .where(jobs.c.id == job_id, jobs.c.status == RECEIVING)
            .values(status=Status.QUEUED, sweep_at=None)
            .returning(jobs)
        )
        with self.engine.begin() as connection:
            row = connection.execute(reveal).first()
        return None if row is None else Job.model_validate(row)

    def abandon(self, job_id: str) -> None:
        """Leave a reserved row, and whatever was stored for it, to the next sweep."""
        reserved = jobs.update().where(jobs.c.id == job_id, jobs.c.status == RECEIVING)
        change(self.engine, reserved.values(status=DELETED, sweep_at=now))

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
        query = jobs.select().where(jobs.c.owner == owner, _visible)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if before is not None:
            query = query.where(jobs.c.number < before)
        with self.engine.connect() as connection:
            rows = connection.execute(query.order_by(jobs.c.number.desc()).limit(limit))
            return [Job.model_validate(row) for row in rows]

    def count_queued(self, owner: str | None = None) -> int:
        """How many jobs wait for a worker: one owner's, or everyone's."""
        query = sa.select(sa.func.count()).where(jobs.c.status == Status.QUEUED)
        if owner is not None:
            query = query.where(jobs.c.owner == owner)
        with self.engine.connect() as connection:
            return connection.execute(query).scalar_one()

    def unfinished(self, job_ids: Collection[str]) -> set[str]:
        """Those of these jobs that are still queued or running."""
        query = sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids), jobs.c.status.in_(UNFINISHED))
        with self.engine.connect() as connection:
            return set(connection.scalars(query))

    def cancel(self, owner: str, job_id: str) -> Job:
        """Cancel the job unless it has ended, and return it either way."""
        change(
            self.engine,
            jobs.update()
            .where(_owned(owner, job_id), jobs.c.status.in_(UNFINISHED))
            .values(status=Status.CANCELED, finished_at=now, sweep_at=_once_unattended),
        )
        return self.get(owner, job_id)

    def mark_deleted(self, owner: str, job_id: str) -> None:
        """Hide the job. The sweeper drops the row once it has made sure that no file is left."""
        hide = jobs.update().where(_owned(owner, job_id))
        if not change(self.engine, hide.values(status=DELETED, sweep_at=_once_unattended)):
            raise not_found()


def _owned(owner: str, job_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.id == job_id, jobs.c.owner == owner, _visible)
