"""Running a job for each message from the broker."""

import os
import threading

from celery.signals import worker_shutting_down

from unmingle.jobs.backend import Backend
from unmingle.jobs.broker import TASK, celery_app
from unmingle_worker.attempt import run_next


def consume(backend: Backend, broker_url: str, stopping: threading.Event) -> None:
    """Be a Celery worker until SIGTERM.

    The pool is `solo`: this process is warm and supervised already, and it takes no message
    while it runs a job, so no job waits behind a busy worker while another is idle.
    """
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)

    def task() -> None:
        run_next(backend, stopping)

    app = celery_app(broker_url)
    app.conf.update(
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        # Affects only late acknowledgement, but Celery warns at every outage unless it is set.
        worker_cancel_long_running_tasks_on_connection_loss=True,
    )
    app.task(task, name=TASK)
    app.Worker(
        hostname=f"unmingle-{os.getpid()}@%h",
        pool="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
