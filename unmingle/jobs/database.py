"""Opening SQLite or PostgreSQL, and bringing its schema up to date."""

import re
from contextlib import suppress

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from unmingle.base.errors import UnmingleError
from unmingle.jobs import postgresql, sqlite
from unmingle.jobs.ballast import with_ballast

BUSY_SECONDS = 30
"""How long a statement may wait for another to finish."""

_MIGRATION_LOCK = int.from_bytes(b"unmingle")
_FIRST_TABLES = {"alembic_version", "instance", "jobs", "queue_clock", "totals"}
"""Every version of unmingle has all of these."""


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
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return sqlite.connect(url, BUSY_SECONDS)
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return postgresql.connect(url, BUSY_SECONDS)
    raise UnmingleError(
        "invalid_setting",
        "UNMINGLE_DATABASE_URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME.",
    )


def migrate(engine: sa.Engine) -> None:
    """Apply the missing migrations, all or none. Processes that start together take turns."""
    config = Config()
    config.set_main_option("script_location", "unmingle.jobs:migrations")
    with engine.begin() as connection:
        if sqlite.is_sqlite(engine):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        _refuse_foreign_tables(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise UnmingleError(
                "database_too_new",
                "The database was written by a newer unmingle. Upgrade this installation.",
            ) from error


def _refuse_foreign_tables(connection: sa.Connection) -> None:
    """Alembic would take another application's version for ours, and migrate from there."""
    found = set(filter(sa.inspect(connection).has_table, _FIRST_TABLES))
    if found == _FIRST_TABLES:
        versions = connection.scalars(sa.text("SELECT version_num FROM alembic_version"))
        if all(re.fullmatch("[0-9]{4}", version) for version in versions):
            return
        found = {"alembic_version"}
    if found:
        raise UnmingleError(
            "foreign_database",
            f"Another application uses these tables of the database: {', '.join(sorted(found))}. "
            "Set UNMINGLE_DATABASE_URL to a database of unmingle's own.",
        )


def change(engine: sa.Engine, statement: sa.Insert | sa.Update | sa.Delete) -> int:
    """Commit one statement, on a full disk too, and return how many rows it changed."""

    def commit() -> int:
        with engine.begin() as connection:
            return connection.execute(statement).rowcount

    return with_ballast(engine, commit)
