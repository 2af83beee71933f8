"""Statistics of the queue. Totals change in the same transaction as the jobs they count."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from unmingle.jobs.record import FINAL, UNFINISHED
from unmingle.jobs.sqlite import is_sqlite
from unmingle.jobs.tables import jobs, now, totals
from unmingle.schema.job import Status


@dataclass(frozen=True)
class QueueStats:
    """Totals run from the day that the database was made. Deleting a job lowers none."""

    queued: int
    running: int
    oldest_waiting_seconds: float
    """The age of the oldest queued job, or 0."""
    attempts: int
    outcomes: dict[str, int]
    """How many jobs ended, by final status."""
    stage_seconds: dict[str, float]
    """The time that each stage took, over all jobs that succeeded."""

    @classmethod
    def read(cls, connection: sa.Connection) -> Self:
        """Reads the unfinished jobs and the totals, and no job that has ended."""
        age = now - sa.func.min(jobs.c.created_at)
        live = sa.select(jobs.c.status, sa.func.count(), age).where(jobs.c.status.in_(UNFINISHED))
        rows = connection.execute(live.group_by(jobs.c.status))
        found = {status: (count, oldest) for status, count, oldest in rows}
        queued, oldest = found.get(Status.QUEUED, (0, 0.0))
        running, _ = found.get(Status.RUNNING, (0, 0.0))
        sums = {(row.kind, row.name): row.value for row in connection.execute(totals.select())}
        return cls(
            queued=queued,
            running=running,
            oldest_waiting_seconds=max(oldest, 0.0),
            attempts=int(sums.get(("attempts", "started"), 0)),
            outcomes={each.value: int(sums.get(("outcomes", each), 0)) for each in FINAL},
            stage_seconds={name: sum_ for (kind, name), sum_ in sums.items() if kind == "stages"},
        )


def add_to_totals(
    connection: sa.Connection,
    kind: Literal["attempts", "outcomes", "stages"],
    amounts: Mapping[str, float],
) -> None:
    """Add to totals. They are locked in order of name, so that no two transactions deadlock."""
    dialect = sqlite if is_sqlite(connection) else postgresql
    for name, amount in sorted(amounts.items()):
        first = dialect.insert(totals).values(kind=kind, name=str(name), value=amount)
        connection.execute(
            first.on_conflict_do_update(
                index_elements=totals.primary_key, set_={"value": totals.c.value + amount}
            )
        )
