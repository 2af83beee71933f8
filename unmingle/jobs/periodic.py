"""Periodic background tasks, which keep running through an outage."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

from unmingle.jobs.logs import event

logger = logging.getLogger(__name__)


@contextmanager
def run_periodically(name: str, task: Callable[[], object], seconds: float) -> Iterator[None]:
    """Run a task at this interval in a thread of its own.

    A run of failures is logged once, with the caller's log fields.
    """
    done = threading.Event()

    def run() -> None:
        failing = False
        while not done.wait(seconds):
            try:
                task()
            except Exception as error:
                if not failing:
                    logger.warning(
                        "Could not %s, and will keep trying: %s",
                        name,
                        error,
                        extra=event("periodic_task_failed", task=name),
                    )
                failing = True
            else:
                failing = False

    thread = threading.Thread(target=copy_context().run, args=[run], name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(seconds)  # One that waits for a silent server holds nobody up.
