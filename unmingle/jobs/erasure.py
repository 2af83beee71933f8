"""Leaving nothing of a deleted job's names, addresses and metadata, which other columns may quote.

SQLite would keep them in three places. Freed pages are zeroed by `secure_delete`. The log is
emptied by `purge_log`. And when it moves rows between a table's pages, it leaves copies in the gaps
that nothing clears: `padded` keeps the names out of those pages.
"""

import logging
import time
from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from unmingle.jobs import sqlite
from unmingle.jobs.ballast import refill_ballast, with_ballast
from unmingle.jobs.logs import event
from unmingle.jobs.record import DELETED, Role
from unmingle.jobs.tables import jobs

logger = logging.getLogger(__name__)

TOMBSTONE: dict[str, object] = {
    "status": DELETED,
    "idempotency_key": None,
    "upload_bytes": 0,
    "result_bytes": 0,
    "finished_at": None,
    "uploads": {},
    "warnings": [],
    "error": sa.null(),
    "fingerprint": None,
    **dict.fromkeys(["audio_urls", "metadata", "names", "webhook_url", "webhook_due"]),
}
"""The values that hide a row for good, free its key and its room, and erase its names."""

_PURGE_TRIES = 10
_PAUSE_SECONDS = 0.05
_SCRUBBED = 1
"""The `user_version` of a file in which all names are padded, and no older copies are left."""


def padded(engine: sa.Engine, names: Mapping[Role, Sequence[str]]) -> sa.ColumnElement[object]:
    """The value for `uploads`, the first column that holds names."""
    value: sa.ColumnElement[object] = sa.literal(names, sa.JSON)
    return _after_a_page(value) if sqlite.is_sqlite(engine) else value


def _after_a_page(json: sa.ColumnElement[object]) -> sa.ColumnElement[object]:
    """JSON behind a page of spaces.

    A table's page holds only the start of so long a row. The rest is in overflow pages, which
    belong to that row alone, are never copied, and are freed whole.
    """
    page_size = sa.literal_column("(SELECT page_size FROM pragma_page_size)", sa.Integer)
    return sa.func.printf("%*s%s", page_size, "", sa.func.ltrim(json))


def purge_log(engine: sa.Engine) -> bool:
    """Empty SQLite's log of the rows as they were. False if a long read still needs it."""
    if not sqlite.is_sqlite(engine):
        return True
    for _ in range(_PURGE_TRIES):
        if with_ballast(engine, lambda: sqlite.checkpoint(engine, "TRUNCATE")):
            refill_ballast(engine)
            return True
        time.sleep(_PAUSE_SECONDS)
    return False


def scrub_once(engine: sa.Engine) -> None:
    """Rebuild an SQLite file that version 0.1.0 wrote. On a full disk, a later start does it."""
    try:
        with engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA user_version").scalar_one() >= _SCRUBBED:
                return
            connection.execute(jobs.update().values(uploads=_after_a_page(jobs.c.uploads)))
            connection.execute(jobs.update().where(jobs.c.status == DELETED).values(TOMBSTONE))
            connection.commit()
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql(f"PRAGMA user_version = {_SCRUBBED}")
    except DBAPIError as error:
        logger.warning(
            "Names of deleted files may stay in the database until a restart: %s",
            error,
            extra=event("scrub_postponed"),
        )
    purge_log(engine)
