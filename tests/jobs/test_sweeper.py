from dataclasses import replace
from io import BytesIO

import pytest

from tests.jobs.samples import stored, submit
from unmingle.jobs import intake, store, sweeper
from unmingle.jobs.record import upload_key
from unmingle.jobs.store import JobStore


def test_a_dead_attempts_files_go_and_the_live_ones_stay(backend):
    submit(backend)
    dead = replace(backend.leases, seconds=0).claim()
    backend.leases.recover_expired()
    live = backend.leases.claim()
    for job in (dead, live):
        backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"x"))
        backend.scratch_folder(job.id, job.attempt).mkdir()

    sweeper.remove_dead_files(backend)
    sweeper.remove_dead_scratch(backend)
    assert stored(backend) == {upload_key(live.id, "audio", 0), live.result_key("source_1.wav")}
    assert list(backend.scratch_dir.iterdir()) == [backend.scratch_folder(live.id, live.attempt)]


def test_what_a_worker_writes_after_a_delete_is_swept(backend):
    submit(backend)
    job = replace(backend.leases, seconds=0).claim()
    intake.erase(backend, job.owner, job.id)
    assert stored(backend) == set()
    backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"x"))
    sweeper.remove_dead_files(backend)
    assert stored(backend) == set()


@pytest.mark.parametrize(("allowed_seconds", "files_left"), [(3600, 1), (0, 0)])
def test_an_upload_never_queued_is_hidden_then_swept(
    backend, monkeypatch, allowed_seconds, files_left
):
    monkeypatch.setattr(store, "RECEIVING_SECONDS", allowed_seconds)
    monkeypatch.setattr(JobStore, "enqueue", lambda *_: None)  # As if the process died here.
    submit(backend)
    assert backend.store.newest("local", 10) == []
    assert backend.leases.claim() is None
    sweeper.remove_dead_files(backend)
    assert len(stored(backend)) == files_left


def test_files_that_no_row_knows_are_reported_and_kept(backend, caplog):
    known = submit(backend)
    backend.storage.write("jobs/stranger/audio/0", BytesIO(b"x"))
    sweeper.remove_dead_files(backend)
    sweeper.report_unknown_files(backend)
    assert "jobs/stranger" in caplog.text
    assert known.id not in caplog.text
    assert "jobs/stranger/audio/0" in stored(backend)
