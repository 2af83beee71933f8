"""A worker process, as the supervisor starts it: load the kernels, then run jobs until told."""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from unmingle.jobs.backend import Backend, open_backend
from unmingle.jobs.logs import configure_logging
from unmingle.jobs.settings import Settings
from unmingle.pipeline import warm_up
from worker.attempt import run_next

logger = logging.getLogger("worker")

GRACE_SECONDS = 5
"""How long a stopping worker has to hand its job back."""


def main() -> None:
    configure_logging()
    announced = threading.Event()
    threading.Thread(target=_listen, args=[announced], name="line", daemon=True).start()

    settings = Settings.from_environment()
    with open_backend(settings) as backend:
        logger.info("Loading the kernels. The first start compiles them, which takes a while.")
        warm_up()
        logger.info("Ready")
        os.write(sys.stdin.fileno(), b"\n")
        if settings.broker_url is None:
            _work(backend, announced)
        else:
            from worker.consumer import consume

            consume(backend, str(settings.broker_url))


def _work(backend: Backend, announced: threading.Event) -> None:
    """Run the jobs that the supervisor announces, until SIGTERM."""
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    while not stopping.is_set():
        if announced.wait(timeout=0.2):  # An announcement ends this at once; a signal doesn't.
            announced.clear()
            try:
                while run_next(backend, stopping):
                    pass
            except SQLAlchemyError as error:
                logger.warning("The database is unavailable: %s", error)


def _listen(announced: threading.Event) -> None:
    """Pass on the supervisor's announcements. When the line ends, end the process."""
    with suppress(ConnectionError):
        while os.read(sys.stdin.fileno(), 4096):
            announced.set()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main()
