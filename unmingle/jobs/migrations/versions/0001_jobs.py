"""Create the jobs, and the id that ties this database to its storage."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    instance = op.create_table("instance", sa.Column("id", sa.String, primary_key=True))
    op.bulk_insert(instance, [{"id": uuid4().hex}])

    op.create_table(
        "jobs",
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
        sa.Column("result_bytes", sa.BigInteger, nullable=False),
        sa.Column("lane", sa.Integer, nullable=False),
        sa.Column("turn", sa.Double, nullable=False),
        sa.Column("ticket", sa.String),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("handed_back", sa.Integer, nullable=False),
        sa.Column("lease_until", sa.Double),
        sa.Column("sweep_at", sa.Double),
        sa.Column("stage", sa.String),
        sa.Column("fraction", sa.Double, nullable=False),
        sa.Column("seconds_left", sa.Double),
        sa.Column("results", sa.JSON, nullable=False),
        sa.Column("error", sa.JSON),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
    )
    op.create_index("jobs_by_id", "jobs", ["id"], unique=True)
    op.create_index("jobs_by_status", "jobs", ["status", "turn", "number"])
    op.create_index("jobs_by_owner", "jobs", ["owner", "number"])
    op.create_index("jobs_by_owner_and_status", "jobs", ["owner", "status", "number"])
    op.create_index("jobs_by_key", "jobs", ["owner", "idempotency_key"], unique=True)
    op.create_index("jobs_to_sweep", "jobs", ["sweep_at"])
    op.create_index("jobs_to_expire", "jobs", ["finished_at"])

    queue_clock = op.create_table("queue_clock", sa.Column("turn", sa.Double, nullable=False))
    op.bulk_insert(queue_clock, [{"turn": 0.0}])

    op.create_table(
        "totals",
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("value", sa.Double, nullable=False),
    )
