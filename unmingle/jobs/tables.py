"""The tables, and the database's clock. Every change here needs a file in migrations/versions.

A column with a `key` goes by that in the code, and by its first name in the database.
"""

import sqlalchemy as sa

from unmingle.jobs.database import UnixTime
from unmingle.jobs.record import DELETED, RECEIVING

now = UnixTime()
"""Unix time by the database's clock, so that hosts needn't agree on the time."""

metadata = sa.MetaData()

instance = sa.Table("instance", metadata, sa.Column("id", sa.String, primary_key=True))

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("id", sa.String, nullable=False),
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("idempotency_key", sa.String),
    sa.Column("fingerprint", sa.String),
    sa.Column("uploads", sa.JSON, nullable=False),
    sa.Column("input", sa.JSON, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("upload_bytes", sa.BigInteger, nullable=False),
    # Predicted until the results are known, so that their room is kept.
    sa.Column("result_bytes", sa.BigInteger, nullable=False),
    sa.Column("lane", sa.Integer, nullable=False, key="size_class"),
    sa.Column("turn", sa.Double, nullable=False, key="virtual_finish"),
    # Chosen by the worker, who can then ask again if the answer to its claim is lost.
    sa.Column("ticket", sa.String, key="claim_token"),
    sa.Column("attempt", sa.Integer, nullable=False, default=0),
    # Attempts that ended in an orderly shutdown, and so don't count against the job.
    sa.Column("handed_back", sa.Integer, nullable=False, default=0, key="releases"),
    sa.Column("lease_until", sa.Double),
    # Set when some of the job's files are dead: the time from which the sweeper removes them.
    sa.Column("sweep_at", sa.Double),
    sa.Column("stage", sa.String),
    sa.Column("fraction", sa.Double, nullable=False, default=0.0),
    sa.Column("seconds_left", sa.Double),
    sa.Column("results", sa.JSON, nullable=False, default=[]),
    sa.Column("error", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("requested", sa.JSON(none_as_null=True)),
    sa.Column("audio_urls", sa.JSON(none_as_null=True)),
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    sa.Column("names", sa.JSON(none_as_null=True)),
    # Erased once the webhook is delivered or given up.
    sa.Column("webhook_url", sa.String),
    sa.Column("webhook_status", sa.String),
    sa.Column("webhook_tries", sa.Integer, nullable=False, server_default="0"),
    sa.Column("webhook_error", sa.String),
    sa.Column("webhook_due", sa.Double),
    sa.Index("jobs_by_id", "id", unique=True),
    sa.Index("jobs_by_status", "status", "virtual_finish", "number"),
    sa.Index("jobs_by_owner", "owner", "number"),
    sa.Index("jobs_by_owner_and_status", "owner", "status", "number"),
    sa.Index("jobs_by_key", "owner", "idempotency_key", unique=True),
    sa.Index("jobs_to_sweep", "sweep_at"),
    sa.Index("jobs_to_expire", "finished_at"),
    sa.Index("jobs_to_report", "webhook_due"),
)

visible = jobs.c.status.not_in([RECEIVING, DELETED])
"""The rows that are jobs to their owners."""

after_lease = sa.func.coalesce(jobs.c.lease_until, now)
"""When a job's files can be swept. A worker may go on writing until its lease is over."""

queue_clock = sa.Table(
    "queue_clock", metadata, sa.Column("turn", sa.Double, nullable=False, key="virtual_time")
)
"""One row: the highest virtual finish of any job that has been claimed."""

totals = sa.Table(
    "totals",
    metadata,
    sa.Column("kind", sa.String, primary_key=True),
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
)

sessions = sa.Table(
    "browser_sessions",
    metadata,
    # The SHA-256 of the session's token, so that a copy of the database signs nobody in.
    sa.Column("digest", sa.String, primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Index("browser_sessions_to_expire", "expires_at"),
)
"""The browsers that are signed in."""
