"""Opening SQLite or PostgreSQL, and bringing its schema up to date."""

from contextlib import suppress

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from unmingle.errors import UnmingleError
from unmingle.jobs.extras import needing_extra

BUSY_SECONDS = 30
"""How long a statement may wait for another to finish."""

# libpq's parameters, which the URL's query overrides. A server that vanishes without closing its
# connections is given up after about 15 s.
_POSTGRESQL_DEFAULTS = {
    "application_name": "unmingle",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
    # The server ends the transaction of a frozen client, whose locks would hold up all others.
    "options": f"-c idle_in_transaction_session_timeout=10s -c lock_timeout={BUSY_SECONDS}s",
}

_MIGRATION_LOCK = int.from_bytes(b"unmingle")


class UnixTime(FunctionElement[float]):
    """When the statement began, in seconds."""

    type = sa.Double()
    inherit_cache = True


@compiles(UnixTime, "sqlite")
def _sqlite_time(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(UnixTime, "postgresql")
def _postgresql_time(*_: object, **__: object) -> str:
    return "date_part('epoch', statement_timestamp())"


def connect(address: str | sa.URL) -> sa.Engine:
    with suppress(ArgumentError, ValueError):
        url = sa.make_url(address)
        if url.drivername == "sqlite" and url.database:
            return sa.create_engine(
                url, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True
            )
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            url = url.set("postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
            with needing_extra("postgresql"):
                # The ping replaces the pooled connections that a restart of the server has cut.
                return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
    raise UnmingleError(
        "invalid_setting",
        "UNMINGLE_DATABASE_URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME.",
    )


def migrate(engine: sa.Engine) -> None:
    """Apply the missing migrations, all or none. Processes that start together take turns."""
    config = Config()
    config.set_main_option("script_location", "unmingle.jobs:migrations")
    is_sqlite = engine.dialect.name == "sqlite"
    with engine.begin() as connection:
        if is_sqlite:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise UnmingleError(
                "database_too_new",
                "The database was written by a newer unmingle. Upgrade this installation.",
            ) from error

    if is_sqlite:
        # WAL lets readers pass a writer, and is kept in the file. The switch is refused, without
        # waiting, while another starting process has the lock; that process then makes it.
        with engine.connect() as connection, suppress(OperationalError):
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def change(engine: sa.Engine, statement: sa.Insert | sa.Update | sa.Delete) -> int:
    """Commit one statement, and return how many rows it changed."""
    with engine.begin() as connection:
        return connection.execute(statement).rowcount
