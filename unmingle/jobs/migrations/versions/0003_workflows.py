"""Keep a job's request, addresses and metadata, its talkers' names and the state of its webhook."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for column in (
        sa.Column("requested", sa.JSON),
        sa.Column("audio_urls", sa.JSON),
        sa.Column("metadata", sa.JSON),
        sa.Column("names", sa.JSON),
        sa.Column("webhook_url", sa.String),
        sa.Column("webhook_status", sa.String),
        sa.Column("webhook_tries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("webhook_error", sa.String),
        sa.Column("webhook_due", sa.Double),
    ):
        op.add_column("jobs", column)
    op.create_index("jobs_to_report", "jobs", ["webhook_due"])
