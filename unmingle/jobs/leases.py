"""What workers do to job rows.

A claim numbers the attempt, and every later change is conditional on that number. So a worker
whose job was canceled, deleted or given to another changes nothing, and learns it from a False.
A commit's answer can be lost, so each change is safe to repeat.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from unmingle.jobs import fair_queue
from unmingle.jobs.ballast import uses_ballast
from unmingle.jobs.database import change
from unmingle.jobs.disk import Disk, DiskUsage
from unmingle.jobs.faults import STORAGE_FULL
from unmingle.jobs.finishing import finish
from unmingle.jobs.quota import Quota, owner_transaction
from unmingle.jobs.record import Failure, Job
from unmingle.jobs.stats import add_to_totals
from unmingle.jobs.tables import jobs, now
from unmingle.jobs.uploads import admitted_values
from unmingle.pipeline.admission import Admission
from unmingle.schema.job import Status
from unmingle.schema.metrics import Metrics

_queued = jobs.c.status == Status.QUEUED
_queue_order = jobs.c.virtual_finish, jobs.c.number
_running = jobs.c.status == Status.RUNNING
# Skips the rows that another worker is changing. SQLite has one writer, so it needs no locks.
_unlocked = sa.select(jobs.c.number).with_for_update(skip_locked=True).correlate(None)
_queued_again = {
    "status": Status.QUEUED,
    "stage": None,
    "fraction": 0.0,
    "seconds_left": None,
    "started_at": None,
    "lease_until": None,
}


@dataclass(frozen=True)
class Leases:
    engine: sa.Engine
    seconds: float
    max_attempts: int
    quota: Quota
    disk: Disk

    @uses_ballast
    def claim(self, claim_token: str | None = None) -> Job | None:
        """Take the first job that there is room for, if any. A repeated token gets the same job."""
        earlier = jobs.select().where(_running, jobs.c.claim_token == claim_token)
        with self.engine.begin() as connection:
            row = connection.execute(earlier).first() if claim_token else None
            if row is None and (row := self._claim_next(connection, claim_token)):
                fair_queue.advance_virtual_time(connection, row.virtual_finish)
                add_to_totals(connection, "attempts", {"started": 1})
        return None if row is None else Job.model_validate(row)

    def _claim_next(
        self, connection: sa.Connection, claim_token: str | None
    ) -> sa.Row[*tuple[Any, ...]] | None:
        if (fitting := self._first_that_fits(connection)) is None:
            return None
        onwards = _unlocked.where(
            _queued, sa.tuple_(*_queue_order) >= (fitting.virtual_finish, fitting.number)
        )
        first = onwards.order_by(*_queue_order).limit(1).scalar_subquery()
        claim = jobs.update().values(
            status=Status.RUNNING,
            attempt=jobs.c.attempt + 1,
            claim_token=claim_token,
            lease_until=now + self.seconds,
            started_at=now,
        )
        return connection.execute(claim.where(jobs.c.number == first).returning(jobs)).first()

    def _first_that_fits(self, connection: sa.Connection) -> DiskUsage | None:
        running = self.disk.running_here(connection)
        for limit in (1, None):  # Nearly always the first does, and the rest needn't be read.
            for job in DiskUsage.of(connection, _queued, order=_queue_order, limit=limit):
                if not self.disk.must_wait(job, running):
                    return job
        return None

    def renew(
        self, job: Job, stage: str | None, fraction: float, seconds_left: float | None = None
    ) -> bool:
        progress = {"stage": stage, "fraction": fraction, "seconds_left": seconds_left}
        return self._if_held(job, lease_until=now + self.seconds, **progress)

    @uses_ballast
    def reserve_results(self, job: Job, result_bytes: int) -> bool:
        """Replace the predicted size of the results. Raises UnmingleError if they don't fit."""
        with owner_transaction(self.engine, job.owner) as connection:
            room = sa.select(jobs.c.upload_bytes, jobs.c.result_bytes).where(_held(job))
            if (row := connection.execute(room).first()) is None:
                return False
            uploads, reserved = row
            self.quota.check_bytes(
                connection, job.owner, result_bytes + uploads, reserved + uploads
            )
            resize = jobs.update().where(_held(job)).values(result_bytes=result_bytes)
            return connection.execute(resize).rowcount == 1

    @uses_ballast
    def reserve_fetched(self, job: Job, admission: Admission, size: int) -> bool:
        """Record what was fetched, before it is stored. Raises UnmingleError if it doesn't fit."""
        with owner_transaction(self.engine, job.owner) as connection:
            room = sa.select(jobs.c.upload_bytes + jobs.c.result_bytes).where(_held(job))
            if (reserved := connection.scalar(room)) is None:
                return False
            values = admitted_values(connection, self.quota, job.owner, admission, size, reserved)
            return connection.execute(jobs.update().where(_held(job)).values(values)).rowcount == 1

    @uses_ballast
    def publish(self, job: Job, metrics: Metrics, results: Sequence[str]) -> bool:
        """Make this attempt's stored files the job's results. False proves that they never were."""
        facts = metrics.model_dump(include={"input", "options", "warnings"})
        values = {"stage": None, "fraction": 1.0, "results": results, **facts}
        values["names"] = [each.name for each in metrics.sources]
        stages = {name: seconds for name, seconds in metrics.timings.items() if name != "total"}
        with self.engine.begin() as connection:
            if finish(connection, _held(job), Status.SUCCEEDED, **values):
                add_to_totals(connection, "stages", stages)
            status = connection.scalar(sa.select(jobs.c.status).where(_attempt(job)))
        return bool(status == Status.SUCCEEDED)

    @uses_ballast
    def fail(self, job: Job, failure: Failure) -> bool:
        """End the job, with no further attempt."""
        with self.engine.begin() as connection:
            return bool(finish(connection, _held(job), Status.FAILED, error=failure.model_dump()))

    def release(self, job: Job, **values: object) -> bool:
        """Queue the job again, without counting this attempt against it."""
        return self._if_held(job, releases=jobs.c.releases + 1, **_queued_again, **values)

    def abort(self, job: Job, failure: Failure | None = None) -> bool:
        """Give up this attempt. If it was the last, the job fails, with `failure` if given."""
        return self._retry_or_fail(_held(job), failure or self._exhausted) == 1

    def abort_for_full_disk(self, job: Job) -> bool:
        """End an attempt that found the disk full, once its files are gone.

        The job goes back to wait if this host lacks room for it. If not, the room has come back
        or the job needs more than was predicted, so the attempt counts.
        """
        with self.engine.connect() as connection:
            held, running = DiskUsage.of(connection, _held(job)), self.disk.running_here(connection)
        waits = any(self.disk.must_wait(usage, running) for usage in held)
        return self.release(job) if waits else self.abort(job, STORAGE_FULL)

    def clock(self) -> float:
        """The database's time."""
        with self.engine.connect() as connection:
            return float(connection.execute(sa.select(now)).scalar_one())

    def recover_expired(self, by: float | None = None) -> None:
        """Abort the attempts whose leases had run out by that time, or by now."""
        expired = sa.and_(_running, jobs.c.lease_until <= (now if by is None else by))
        with self.engine.connect() as connection:  # Rare, and worth no write lock every second.
            if connection.scalar(sa.select(jobs.c.number).where(expired)) is None:
                return
        self._retry_or_fail(jobs.c.number.in_(_unlocked.where(expired)), self._exhausted)

    def held(self) -> set[tuple[str, int]]:
        """The id and attempt of every running job."""
        with self.engine.connect() as connection:
            rows = connection.execute(sa.select(jobs.c.id, jobs.c.attempt).where(_running))
            return {(row.id, row.attempt) for row in rows}

    @property
    def _exhausted(self) -> Failure:
        return Failure(
            code="attempts_exhausted",
            detail=f"The job broke off in each of {self.max_attempts} attempts. "
            "Ask the operator to look for its id in the worker's log.",
        )

    @uses_ballast
    def _retry_or_fail(self, which: sa.ColumnElement[bool], failure: Failure) -> int:
        """Queue these running jobs again, or fail those that have had every attempt."""
        spent = jobs.c.attempt - jobs.c.releases >= self.max_attempts
        retry = jobs.update().where(which, ~spent).values(_queued_again)
        with self.engine.begin() as connection:
            queued = connection.execute(retry).rowcount
            failed = finish(connection, which & spent, Status.FAILED, error=failure.model_dump())
        return queued + len(failed)

    def _if_held(self, job: Job, **values: object) -> bool:
        return change(self.engine, jobs.update().where(_held(job)).values(values)) == 1


def _attempt(job: Job) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.id == job.id, jobs.c.attempt == job.attempt)


def _held(job: Job) -> sa.ColumnElement[bool]:
    return sa.and_(_attempt(job), _running)
