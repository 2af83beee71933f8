"""What workers do to job rows.

A claim numbers the attempt, and every later change is conditional on that number. So a worker
whose job was canceled, deleted or given to another changes nothing, and learns it from a False.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from unmingle.jobs.database import change
from unmingle.jobs.record import Failure, Job, Status
from unmingle.jobs.tables import jobs, now
from unmingle.metrics import Metrics

_running = jobs.c.status == Status.RUNNING
_ended = {"finished_at": now, "lease_until": None, "sweep_at": now}
_queued_again = {
    "status": Status.QUEUED,
    "stage": None,
    "fraction": 0.0,
    "started_at": None,
    "lease_until": None,
    "sweep_at": now,
}


@dataclass(frozen=True)
class Leases:
    engine: sa.Engine
    seconds: float
    max_attempts: int

    def claim(self) -> Job | None:
        """Take the job that has waited longest, if there is one."""
        queued = jobs.c.status == Status.QUEUED
        first = sa.select(jobs.c.number).where(queued).order_by(jobs.c.number).limit(1)
        claim = (
            jobs.update()
            .where(jobs.c.number == first.scalar_subquery(), queued)
            .values(
                status=Status.RUNNING,
                attempt=jobs.c.attempt + 1,
                lease_until=now + self.seconds,
                started_at=now,
            )
            .returning(jobs)
        )
        with self.engine.begin() as connection:
            row = connection.execute(claim).first()
        return None if row is None else Job.model_validate(row)

    def renew(self, job: Job, stage: str | None, fraction: float) -> bool:
        return self._if_held(job, lease_until=now + self.seconds, stage=stage, fraction=fraction)

    def publish(self, job: Job, metrics: Metrics, results: Sequence[str]) -> bool:
        """Make this attempt's stored files the job's results."""
        return self._if_held(
            job,
            status=Status.SUCCEEDED,
            stage=None,
            fraction=1.0,
            results=results,
            **metrics.model_dump(include={"input", "options", "warnings"}),
            **_ended,
        )

    def fail(self, job: Job, failure: Failure) -> bool:
        """End the job, with no further attempt."""
        return self._if_held(job, status=Status.FAILED, error=failure.model_dump(), **_ended)

    def hand_back(self, job: Job) -> bool:
        """Queue the job again, without counting this attempt against it."""
        return self._if_held(job, handed_back=jobs.c.handed_back + 1, **_queued_again)

    def forfeit(self, job: Job) -> bool:
        """End the lease now, with the same effect as if the worker had died."""
        return self._if_held(job, lease_until=now)

    def recover_expired(self) -> None:
        """Queue the jobs whose workers went silent, or fail those that have had every attempt."""
        expired = jobs.update().where(_running, jobs.c.lease_until <= now)
        spent = jobs.c.attempt - jobs.c.handed_back >= self.max_attempts
        failure = Failure(
            code="attempts_exhausted",
            detail=f"The job broke off in each of {self.max_attempts} attempts. "
            "Ask the operator to look for its id in the worker's log.",
        )
        failed = {"status": Status.FAILED, "error": failure.model_dump(), **_ended}
        change(self.engine, expired.where(spent).values(failed))
        change(self.engine, expired.where(~spent).values(_queued_again))

    def held(self) -> set[tuple[str, int]]:
        """The id and attempt of every running job."""
        with self.engine.connect() as connection:
            rows = connection.execute(sa.select(jobs.c.id, jobs.c.attempt).where(_running))
            return {(row.id, row.attempt) for row in rows}

    def _if_held(self, job: Job, **values: object) -> bool:
        held = jobs.update().where(jobs.c.id == job.id, jobs.c.attempt == job.attempt, _running)
        return change(self.engine, held.values(values)) == 1
