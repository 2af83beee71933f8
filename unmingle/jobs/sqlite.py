"""Opening SQLite, and looking after its files."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.exc import OperationalError

from unmingle.base.errors import UnmingleError
from unmingle.jobs.permissions import create_file, restrict

_OLDEST = (3, 35)
"""The first with RETURNING, by which a job is claimed."""

_CHECKPOINT_WAIT_MS = 100
_PRAGMAS = (
    "secure_delete = ON",  # Freed pages are zeroed. Only some builds do that by default.
    "wal_autocheckpoint = 128",  # Pages. A short log needs little room to be written back.
)


def connect(url: sa.URL, busy_seconds: float) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise UnmingleError(
            "sqlite_too_old",
            f"This Python has SQLite {sqlite3.sqlite_version}, and unmingle needs "
            f"{_OLDEST[0]}.{_OLDEST[1]} or later. Use a Python with a newer one, or set "
            "UNMINGLE_DATABASE_URL to a PostgreSQL database.",
        )
    engine = sa.create_engine(url, connect_args={"timeout": busy_seconds}, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def is_sqlite(bind: sa.Engine | sa.Connection) -> bool:
    return bind.dialect.name == "sqlite"


def beside(engine: sa.Engine, ending: str = "") -> Path:
    """The database's real path with this ending, as SQLite names its log."""
    return Path(f"{Path(str(engine.url.database)).resolve()}{ending}")


def create(engine: sa.Engine) -> None:
    """Make a missing database private from the start. SQLite gives its other files that mode."""
    with suppress(FileExistsError):
        create_file(beside(engine)).close()


def restrict_files(engine: sa.Engine) -> None:
    for ending in ("", "-wal", "-shm", "-ballast"):
        restrict(beside(engine, ending))


def use_log(engine: sa.Engine) -> None:
    """Switch to the write-ahead log, which lets readers pass a writer. The file keeps that mode.

    The switch is refused, without waiting, while another starting process has the lock. That
    process then makes it.
    """
    with engine.connect() as connection, suppress(OperationalError):
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def checkpoint(engine: sa.Engine, mode: Literal["RESTART", "TRUNCATE"]) -> bool:
    """Write the log back into the database. False if another connection still needs the log.

    Writers wait while this does, so it waits only a moment.
    """
    with engine.connect() as connection:
        usual = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
        try:
            busy, *_ = connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").one()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual}")
    return not busy
