"""The one transition by which a job succeeds, fails or is canceled."""

import sqlalchemy as sa

from unmingle.jobs.record import UNFINISHED, FinalStatus
from unmingle.jobs.stats import add_to_totals
from unmingle.jobs.tables import after_lease, jobs, now
from unmingle.schema.job import Status


def finish(
    connection: sa.Connection, which: sa.ColumnElement[bool], status: FinalStatus, **values: object
) -> list[str]:
    """End those of these jobs that are unfinished, set `values` on them, and return their ids.

    What must happen exactly once when a job ends belongs here, in the caller's transaction.
    """
    values |= {"status": status, "finished_at": now, "audio_urls": None}
    values |= {"webhook_due": sa.case((jobs.c.webhook_url.is_not(None), now))}
    if status is not Status.SUCCEEDED:
        values |= {"result_bytes": 0}
    if status is Status.CANCELED:  # Its worker doesn't know yet, and may still write files.
        values |= {"sweep_at": after_lease}
    else:
        values |= {"sweep_at": now, "lease_until": None}
    update = jobs.update().where(which, jobs.c.status.in_(UNFINISHED)).values(values)
    if ended := list(connection.scalars(update.returning(jobs.c.id))):
        add_to_totals(connection, "outcomes", {status: len(ended)})
    return ended
