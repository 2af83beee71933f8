"""Keeping worker processes alive, so that a job that kills its process harms no other.

A child's standard input is its control socket. The child sends a byte once its kernels are loaded.
A byte to the child says that a job waits. End of file says to stop, so a child also stops when its
supervisor is killed.
"""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unmingle.jobs.logs import event

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1.0
KILL_SECONDS = 6.0
"""When to kill a child that was told to stop and can't."""


class Supervisor:
    """The worker processes of this host. Without a broker, this is also the service's Queue."""

    def __init__(self, niceness: int = 0) -> None:
        self._niceness = os.nice(0) + niceness
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._children: dict[socket.socket, subprocess.Popen[bytes]] = {}
        self._ready: set[socket.socket] = set()

    @contextmanager
    def running(self, count: int) -> Iterator[None]:
        """Run `count` workers. On leaving, they release their jobs and exit."""
        monitors = [
            threading.Thread(target=self._restart_forever, name="monitor") for _ in range(count)
        ]
        for monitor in monitors:
            monitor.start()
        try:
            yield
        finally:
            with self._lock:
                self._stopping.set()
                children = dict(self._children)
                for control in children:
                    with suppress(OSError):  # The child is dead already.
                        control.shutdown(socket.SHUT_WR)
            for child in children.values():
                try:
                    child.wait(KILL_SECONDS)
                except subprocess.TimeoutExpired:
                    child.kill()
            for monitor in monitors:
                monitor.join()

    def announce(self) -> None:
        with self._lock:
            for control in self._ready:
                with suppress(OSError):  # A child looks for jobs when it starts, or catches up.
                    control.send(b"\n", socket.MSG_DONTWAIT)

    def replenish(self, waiting: int) -> None:
        if waiting:
            self.announce()

    def check(self) -> None:
        if not self._ready:
            raise RuntimeError("No worker has loaded its kernels yet.")

    def _restart_forever(self) -> None:
        while True:
            code = self._run_child()
            if self._stopping.wait(RESTART_SECONDS):
                return
            logger.warning(
                "A worker exited with code %s. Starting another.",
                code,
                extra=event("worker_exited", exit_code=code),
            )

    def _run_child(self) -> int | None:
        control, far_end = socket.socketpair()
        with control:
            with far_end, self._lock:
                if self._stopping.is_set():
                    return None
                # In its own group, so that Ctrl-C reaches the supervisor alone. Not in its own
                # session, because Linux shares the cores among sessions whatever their priority.
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "unmingle_worker"],
                    stdin=far_end.fileno(),
                    process_group=0,
                )
                with suppress(ProcessLookupError):
                    os.setpriority(os.PRIO_PGRP, child.pid, self._niceness)
                self._children[control] = child
            with suppress(ConnectionError):
                if control.recv(1):
                    with self._lock:
                        self._ready.add(control)
                    self.announce()
            child.wait()
            with self._lock:
                del self._children[control]
                self._ready.discard(control)
        return child.returncode
