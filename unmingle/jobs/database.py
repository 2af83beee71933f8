"""Opening the database and bringing its schema up to date."""

from contextlib import suppress

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import OperationalError

from unmingle.errors import UnmingleError

BUSY_SECONDS = 30
"""How long a write waits for another to finish."""


def connect(url: str | sa.URL) -> sa.Engine:
    if not str(url).startswith("sqlite:///"):
        raise UnmingleError("invalid_setting", "UNMINGLE_DATABASE_URL must be sqlite:///PATH.")
    return sa.create_engine(url, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True)


def migrate(engine: sa.Engine) -> None:
    """Apply the missing migrations, all or none. Processes that start together take turns."""
    config = Config()
    config.set_main_option("script_location", "unmingle.jobs:migrations")
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise UnmingleError(
                "database_too_new",
                "The database was written by a newer unmingle. Upgrade this installation.",
            ) from error

    # WAL lets readers pass a writer, and is kept in the file. The switch is refused, without
    # waiting, while another starting process has the lock; that process then makes it.
    with engine.connect() as connection, suppress(OperationalError):
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def change(engine: sa.Engine, statement: sa.Insert | sa.Update | sa.Delete) -> int:
    """Commit one statement, and return how many rows it changed."""
    with engine.begin() as connection:
        return connection.execute(statement).rowcount
