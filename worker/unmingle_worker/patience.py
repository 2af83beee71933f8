"""Waiting out an outage of the database or the storage, so that it costs a job no attempt."""

import errno
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy.exc import DBAPIError, InterfaceError, InternalError, OperationalError

from unmingle.base.errors import UnmingleError
from unmingle.jobs.faults import out_of_space
from unmingle_worker.heartbeat import Interrupted

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

RETRY_SECONDS = 0.5
REFUSAL_SECONDS = 10
"""How long the storage may refuse, as it does while it starts or a new right spreads."""

_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass(frozen=True)
class Patience:
    """Calls an action until it gets through.

    Raises Interrupted if there is no point any more, and UnmingleError if the storage keeps
    refusing.
    """

    pointless: Callable[[], bool]
    waiting: Callable[[], None] = lambda: None
    """Called after each try that an outage spoiled."""

    def __call__(self, action: Callable[[], Result]) -> Result:
        told, refused_at = False, None
        while True:
            try:
                return action()
            except (DBAPIError, OSError) as error:
                if not _may_pass(error):
                    raise
                refused_at = (refused_at or time.monotonic()) if _is_refusal(error) else None
                if refused_at and time.monotonic() - refused_at >= REFUSAL_SECONDS:
                    logger.error("The storage refuses: %s", error)
                    raise UnmingleError(
                        "storage_denied",
                        "The storage refuses access. Ask the operator to check its keys and "
                        "rights, then send this job again.",
                    ) from error
                if not told:
                    logger.warning("Waiting for the database or the storage: %s", error)
                    told = True
            if self.pointless():
                raise Interrupted
            self.waiting()
            time.sleep(RETRY_SECONDS)


def _may_pass(error: DBAPIError | OSError) -> bool:
    if isinstance(error, OSError):
        return not (isinstance(error, FileNotFoundError) or out_of_space(error))
    # PostgreSQL's end to the transaction of a frozen client is an InternalError.
    return isinstance(error, OperationalError | InterfaceError | InternalError)


def _is_refusal(error: DBAPIError | OSError) -> bool:
    return isinstance(error, OSError) and error.errno in _REFUSALS
