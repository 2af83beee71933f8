"""A worker process, as the supervisor starts it: load the kernels, then run jobs until told."""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress

from unmingle.base.errors import UnmingleError
from unmingle.jobs.backend import Backend, open_backend
from unmingle.jobs.logs import configure_logging, event
from unmingle.jobs.settings import Settings
from unmingle.pipeline.warm_up import warm_up
from unmingle_worker.attempt import run_next

logger = logging.getLogger("unmingle_worker")

GRACE_SECONDS = 5
"""How long a stopping worker has to release its job."""


def main() -> None:
    configure_logging()
    announced, stopping = threading.Event(), threading.Event()
    threading.Thread(
        target=_listen, args=[announced, stopping], name="control", daemon=True
    ).start()

    settings = Settings.from_environment()
    with open_backend(settings) as backend:
        logger.info(
            "Loading the kernels. The first start compiles them, which takes a while.",
            extra=event("worker_starting"),
        )
        warm_up()
        os.umask(0o077)  # For what attempts write. The kernels' cache may be shared.
        logger.info("Ready", extra=event("worker_ready"))
        os.write(sys.stdin.fileno(), b"\n")
        if settings.broker_url is None:
            _work(backend, announced, stopping)
        else:
            from unmingle_worker.consumer import consume

            consume(backend, str(settings.broker_url), stopping)


def _work(backend: Backend, announced: threading.Event, stopping: threading.Event) -> None:
    """Run the jobs that the supervisor announces, until SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    while not stopping.is_set():
        if announced.wait(timeout=0.2):  # An announcement ends this at once; a signal doesn't.
            announced.clear()
            while run_next(backend, stopping):
                pass


def _listen(announced: threading.Event, stopping: threading.Event) -> None:
    """Pass on the supervisor's announcements. At end of file, end the process."""
    with suppress(ConnectionError):
        while os.read(sys.stdin.fileno(), 4096):
            announced.set()
    stopping.set()  # A signal's handler would have to wait for the running kernel.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    try:
        main()
    except UnmingleError as error:  # Started during an outage. The supervisor will try again.
        logger.error(
            "This worker can't start: %s",
            error,
            extra=event("worker_start_failed", code=error.code),
        )
        sys.exit(1)
