"""Background chores, which outlive any outage."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def repeating(name: str, chore: Callable[[], object], seconds: float) -> Iterator[None]:
    """Do a chore at this interval in a thread of its own. A run of failures is logged once."""
    done = threading.Event()

    def run() -> None:
        failing = False
        while not done.wait(seconds):
            try:
                chore()
            except Exception as error:
                if not failing:
                    logger.warning("Could not %s, and will keep trying: %s", name, error)
                failing = True
            else:
                failing = False

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(seconds)  # One that waits for a silent server holds nobody up.
