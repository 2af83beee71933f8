"""Telling a full disk from an outage, and saying so without a path or an address."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from unmingle.base.errors import UnmingleError
from unmingle.jobs.logs import event
from unmingle.jobs.record import Failure
from unmingle.jobs.storage import is_denied, is_full

logger = logging.getLogger(__name__)

STORAGE_FULL = Failure(
    code="storage_full", detail="The disk has no room. Delete old jobs, then try again."
)
_SQLITE_DISK_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE
_POSTGRESQL_DISK_FULL = "53100"


def out_of_space(error: BaseException) -> bool:
    """Whether a file or a row couldn't be written for want of space."""
    if isinstance(error, DBAPIError):
        return (
            getattr(error.orig, "sqlite_errorcode", None) in _SQLITE_DISK_FULL
            or getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        )
    return is_full(error)


def log_fault(error: SQLAlchemyError | OSError) -> None:
    part = _part(error)
    logger.error("The %s failed: %s", part, error, extra=event("backend_failed", part=part))


def public_error(error: SQLAlchemyError | OSError) -> UnmingleError:
    """What a user is told of a fault of the database or the storage."""
    if out_of_space(error):
        return UnmingleError(STORAGE_FULL.code, STORAGE_FULL.detail)
    if is_denied(error):
        detail = "The storage refuses access. Ask the operator to check its keys and rights."
        return UnmingleError("unavailable", detail)
    return UnmingleError("unavailable", f"The {_part(error)} is unavailable. Retry later.")


def _part(error: SQLAlchemyError | OSError) -> str:
    return "storage" if isinstance(error, OSError) else "database"


@contextmanager
def translate_faults() -> Iterator[None]:
    """Log a fault of the database or the storage, and raise `storage_full` or `unavailable`."""
    try:
        yield
    except (SQLAlchemyError, OSError) as error:
        log_fault(error)
        raise public_error(error) from error
