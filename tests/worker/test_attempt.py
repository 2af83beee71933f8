import errno
import threading

import pytest

from tests.acceptance.processes import until
from tests.jobs.samples import stored, submit, with_settings
from unmingle.jobs.record import upload_key
from unmingle.jobs.storage import FileStorage
from unmingle_worker import heartbeat
from unmingle_worker.attempt import run_next


def run_with(backend, monkeypatch, mishap, stopping=None):
    """Run a job in which `mishap` happens after each result is stored. Nothing may be left."""
    job = submit(backend)
    write = FileStorage.write
    monkeypatch.setattr(FileStorage, "write", lambda *args: (write(*args), mishap(job)))
    assert run_next(backend, stopping or threading.Event())
    assert stored(backend) == {upload_key(job.id, "audio", 0)}
    assert list(backend.scratch_dir.iterdir()) == []
    backend.leases.recover_expired()
    return backend.store.get(job.owner, job.id)


def raising(error):
    def mishap(job):
        raise error

    return mishap


def test_a_job_canceled_at_the_last_moment_publishes_nothing(backend, monkeypatch):
    job = run_with(backend, monkeypatch, lambda job: backend.store.cancel(job.owner, job.id))
    assert (job.status, job.results) == ("canceled", [])


def test_a_stopping_worker_releases_its_job_and_takes_no_other(backend, monkeypatch):
    stopping = threading.Event()
    assert run_with(backend, monkeypatch, lambda _: stopping.set(), stopping).status == "queued"
    assert not run_next(backend, stopping)


def test_a_full_disk_fails_the_last_attempt_with_that_cause(backend, monkeypatch):
    backend = with_settings(backend, max_attempts=1)
    job = run_with(backend, monkeypatch, raising(OSError(errno.ENOSPC, "No space")))
    assert (job.status, job.error.code) == ("failed", "storage_full")


def test_any_other_fault_gets_another_attempt(backend, monkeypatch, caplog):
    assert run_with(backend, monkeypatch, raising(RuntimeError("oops"))).status == "queued"
    assert "oops" in caplog.text


def test_the_heartbeat_reports_progress_and_notices_a_cancel(backend, monkeypatch):
    monkeypatch.setattr(heartbeat, "RENEW_SECONDS", 0.01)
    submit(backend)
    job = backend.leases.claim()
    progress = heartbeat.Heartbeat(backend.leases, job, threading.Event())
    with progress.beating():
        progress("fitting", 0.5)
        until(lambda: backend.store.get(job.owner, job.id).stage == "fitting", 10)
        backend.store.cancel(job.owner, job.id)
        with pytest.raises(heartbeat.Interrupted):
            until(lambda: progress("fitting", 0.6), 10)
