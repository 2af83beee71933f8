"""Waiting out an outage of the database or the storage, so that it costs a job no attempt."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy.exc import DBAPIError, InterfaceError, InternalError, OperationalError

from unmingle.base.errors import UnmingleError
from unmingle.jobs.faults import out_of_space
from unmingle.jobs.logs import event
from unmingle.jobs.storage import is_denied
from unmingle_worker.heartbeat import Interrupted

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

RETRY_SECONDS = 0.5
REFUSAL_SECONDS = 10
"""How long the storage may refuse, as it does while it starts or a new right spreads."""


@dataclass(frozen=True)
class RetryOnOutage:
    """Calls an action until it gets through.

    Raises Interrupted once `should_stop` says so, and UnmingleError if the storage keeps
    refusing.
    """

    should_stop: Callable[[], bool]
    on_retry: Callable[[], None] = lambda: None
    """Called after each try that an outage spoiled."""

    def __call__(self, action: Callable[[], Result]) -> Result:
        logged, refused_at = False, None
        while True:
            try:
                return action()
            except (DBAPIError, OSError) as error:
                if not _is_transient(error):
                    raise
                refused_at = (refused_at or time.monotonic()) if is_denied(error) else None
                if refused_at and time.monotonic() - refused_at >= REFUSAL_SECONDS:
                    logger.error("The storage refuses: %s", error, extra=event("storage_denied"))
                    raise UnmingleError(
                        "storage_denied",
                        "The storage refuses access. Ask the operator to check its keys and "
                        "rights, then send this job again.",
                    ) from error
                if not logged:
                    logger.warning(
                        "Waiting for the database or the storage: %s",
                        error,
                        extra=event("waiting_for_backend"),
                    )
                    logged = True
            if self.should_stop():
                raise Interrupted
            self.on_retry()
            time.sleep(RETRY_SECONDS)


def _is_transient(error: DBAPIError | OSError) -> bool:
    if isinstance(error, OSError):
        return not (isinstance(error, FileNotFoundError) or out_of_space(error))
    # PostgreSQL's end to the transaction of a frozen client is an InternalError.
    return isinstance(error, OperationalError | InterfaceError | InternalError)
