"""The tables, and the database's clock. Every change here needs a file in migrations/versions."""

import sqlalchemy as sa

from unmingle.jobs.database import UnixTime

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
    sa.Column("uploads", sa.JSON, nullable=False),
    sa.Column("input", sa.JSON, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False, default=0),
    # Attempts that ended in an orderly shutdown, and so don't count against the job.
    sa.Column("handed_back", sa.Integer, nullable=False, default=0),
    sa.Column("lease_until", sa.Double),
    # Set when some of the job's files are dead: the time from which the sweeper removes them.
    sa.Column("sweep_at", sa.Double),
    sa.Column("stage", sa.String),
    sa.Column("fraction", sa.Double, nullable=False, default=0.0),
    sa.Column("results", sa.JSON, nullable=False, default=[]),
    sa.Column("error", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index("jobs_by_id", "id", unique=True),
    sa.Index("jobs_by_status", "status", "number"),
    sa.Index("jobs_by_owner", "owner", "number"),
    sa.Index("jobs_by_owner_and_status", "owner", "status", "number"),
    sa.Index("jobs_to_sweep", "sweep_at"),
)
