import ctypes
import errno
import itertools
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy.exc import OperationalError

from tests.acceptance.processes import until
from tests.jobs.conftest import urls
from tests.jobs.samples import speech, stored, submit, with_settings
from unmingle.dsp.kernels.compiling import kernel
from unmingle.jobs.leases import Leases
from unmingle_worker import attempt, outages
from unmingle_worker.attempt import run_next

__all__ = ["urls"]  # Both databases.

CUT_OFF = OperationalError("COMMIT", None, ConnectionResetError())
RUNNING, RELEASED = 0, 1


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0)


def lose_every_other_answer(monkeypatch, kind, name, error):
    """The method does its work, but its caller gets an error. Each key is counted apart."""
    method, losses = getattr(kind, name), defaultdict(lambda: itertools.cycle([True, False]))

    def lossy(*arguments, **keywords):
        answer = method(*arguments, **keywords)
        if next(losses[tuple(each for each in arguments if isinstance(each, str))]):
            getattr(answer, "close", lambda: None)()
            raise error
        return answer

    monkeypatch.setattr(kind, name, lossy)


@kernel
def wait_for_release(state, usleep):
    """Gives up after half a minute, so that a kernel that held the GIL would fail the test."""
    state[RUNNING] = 1
    for _ in range(3000):
        if not state[RELEASED]:
            usleep(10_000)
    state[RUNNING] = 0


def assert_whole(backend, job):
    job = backend.store.get(job.owner, job.id)
    assert (job.status, job.attempt) == ("succeeded", 1)
    assert {job.result_key(name) for name in job.results} < stored(backend)


def test_lost_answers_cost_no_attempt_and_no_result(backend, monkeypatch):
    job, other = submit(backend, speech(0.5)), submit(backend, speech(0.5))
    for name in ("claim", "reserve_results", "publish"):
        lose_every_other_answer(monkeypatch, Leases, name, CUT_OFF)
    for name in ("open", "write"):
        lose_every_other_answer(monkeypatch, type(backend.storage), name, OSError(errno.EIO, ""))
    assert run_next(backend, threading.Event())
    assert_whole(backend, job)
    assert backend.store.get(other.owner, other.id) == other


def test_a_worker_that_stops_without_the_answer_keeps_the_results(backend, monkeypatch):
    job, stopping, publish = submit(backend, speech(0.5)), threading.Event(), Leases.publish

    def unanswered(*arguments):
        publish(*arguments)
        stopping.set()
        raise CUT_OFF

    monkeypatch.setattr(Leases, "publish", unanswered)
    run_next(backend, stopping)
    assert_whole(backend, job)


def test_a_job_is_released_even_while_a_kernel_runs(backend, monkeypatch):
    job, stopping = submit(backend), threading.Event()
    state = np.zeros(2, np.int64)
    usleep = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint)(("usleep", ctypes.CDLL(None)))
    monkeypatch.setattr(attempt, "separate_files", lambda *_, **__: wait_for_release(state, usleep))
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(run_next, with_settings(backend, max_attempts=1), stopping)
        try:
            until(lambda: state[RUNNING], 60)
            stopping.set()
            until(lambda: backend.store.get(job.owner, job.id).status == "queued", 10)
            assert state[RUNNING]
        finally:
            state[RELEASED] = 1
    assert working.result()
    assert backend.store.get(job.owner, job.id).status == "queued"
