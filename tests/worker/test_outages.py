import errno
import itertools
import threading

import pytest
from sqlalchemy.exc import OperationalError

from tests.acceptance.processes import until
from tests.jobs.conftest import places
from tests.jobs.samples import speech, stored, submit, with_settings
from unmingle.jobs.leases import Leases
from worker import patience
from worker.attempt import run_next
from worker.heartbeat import Heartbeat

__all__ = ["places"]  # Both databases.

CUT_OFF = OperationalError("COMMIT", None, ConnectionResetError())


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(patience, "RETRY_SECONDS", 0)


def lose_every_other_answer(monkeypatch, kind, name, error):
    """The method does its work, but its caller gets an error."""
    method, losses = getattr(kind, name), itertools.cycle([True, False])

    def lossy(*arguments, **keywords):
        answer = method(*arguments, **keywords)
        if next(losses):
            getattr(answer, "close", lambda: None)()
            raise error
        return answer

    monkeypatch.setattr(kind, name, lossy)


def assert_whole(backend, job):
    job = backend.store.get(job.owner, job.id)
    assert (job.status, job.attempt) == ("succeeded", 1)
    assert {job.result_key(name) for name in job.results} < stored(backend)


def test_lost_answers_cost_no_attempt_and_no_result(backend, monkeypatch):
    job, other = submit(backend, speech(0.5)), submit(backend, speech(0.5))
    for name in ("claim", "make_room", "publish"):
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


def test_a_job_is_handed_back_even_while_a_kernel_runs(backend):
    job, stopping = submit(backend), threading.Event()
    leases = with_settings(backend, max_attempts=1).leases
    with Heartbeat(leases, leases.claim(), stopping).beating():
        stopping.set()
        until(lambda: backend.store.get(job.owner, job.id).status == "queued", 10)
