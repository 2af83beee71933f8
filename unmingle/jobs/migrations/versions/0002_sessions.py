"""Keep a list of sessions, so that signing out can end one."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "browser_sessions",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_index("browser_sessions_to_expire", "browser_sessions", ["expires_at"])
