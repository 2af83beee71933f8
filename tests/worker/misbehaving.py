"""A worker whose separation goes wrong in the way that its argument names."""

import ctypes
import os
import signal
import sys
import threading
import time

from unmingle.base.progress import Stage
from unmingle.jobs.backend import open_backend
from unmingle.jobs.settings import Settings
from unmingle_worker import attempt, watchdog


def endless(progress):
    while True:
        progress(Stage.SEPARATING, 0.5)
        time.sleep(0.01)


WAYS = {
    "native": lambda _: ctypes.CDLL(None).sleep(600),
    "native_with_the_gil": lambda _: ctypes.PyDLL(None).sleep(600),
    "endless": endless,
    "fatal": lambda _: os.kill(os.getpid(), signal.SIGKILL),
}

if __name__ == "__main__":
    attempt.separate_files = lambda *_, tracker, **__: WAYS[sys.argv[1]](tracker)
    watchdog._STALLS_ALLOWED, watchdog._SLOWDOWN_ALLOWED = 2, 0
    with open_backend(Settings()) as backend:
        attempt.run_next(backend, threading.Event())
