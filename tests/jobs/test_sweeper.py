import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from io import BytesIO

import pytest

from tests.acceptance.processes import until
from tests.jobs.samples import CountingQueue, publish, speech, stored, submit, with_settings
from unmingle.audio.files import AudioFile
from unmingle.jobs import intake, sweeper
from unmingle.jobs.record import upload_key
from unmingle.jobs.storage import FileStorage
from unmingle.jobs.uploads import Upload
from unmingle.pipeline.admission import admit
from unmingle.schema.options import Options


def test_a_dead_attempts_files_go_once_the_job_has_ended(backend):
    submit(backend)
    dead = replace(backend.leases, seconds=0).claim()
    backend.leases.recover_expired()
    live = backend.leases.claim()
    for job in (dead, live):
        backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"x"))
        backend.scratch_folder(job.id, job.attempt).mkdir()

    sweeper.remove_dead_files(backend)
    sweeper.remove_dead_scratch(backend)
    assert len(stored(backend)) == 3
    assert list(backend.scratch_dir.iterdir()) == [backend.scratch_folder(live.id, live.attempt)]

    publish(backend, live)
    sweeper.remove_dead_files(backend)
    assert stored(backend) == {upload_key(live.id, "audio", 0), live.result_key("source_1.wav")}


def test_after_an_outage_a_worker_has_time_to_renew_and_a_dead_one_loses_its_job(backend):
    recover = sweeper.lease_recovery(backend.leases)
    submit(backend)
    submit(backend)
    for _ in range(10):
        recover()
    time.sleep(0.01)
    alive, dead = (replace(backend.leases, seconds=0).claim() for _ in range(2))
    for _ in range(sweeper.GRACE_PASSES):
        recover()
    assert backend.leases.renew(alive, None, 0)
    recover()
    assert backend.leases.held() == {(alive.id, 1)}
    assert backend.store.get(dead.owner, dead.id).status == "queued"


def test_retention_erases_only_jobs_that_ended_long_enough_ago(backend):
    ended, waiting = submit(backend), submit(backend)
    publish(backend, backend.leases.claim())
    sweeper.delete_old_jobs(backend, 3600)
    assert len(backend.store.newest(ended.owner, 10)) == 2
    sweeper.delete_old_jobs(backend, 0)
    sweeper.remove_dead_files(backend)
    assert backend.store.newest(ended.owner, 10) == [waiting]
    assert stored(backend) == {upload_key(waiting.id, "audio", 0)}


@pytest.mark.parametrize(("retention", "left"), [(None, 1), (0.001, 0)])
def test_nothing_expires_unless_the_operator_says_so(backend, monkeypatch, retention, left):
    monkeypatch.setattr(sweeper, "INTERVAL_SECONDS", 0.02)
    backend = with_settings(backend, retention_seconds=retention)
    job = submit(backend)
    backend.store.cancel(job.owner, job.id)
    with sweeper.sweeping(backend, CountingQueue()):
        time.sleep(0.3)
        until(lambda: len(stored(backend)) == left, 20)


def test_what_a_worker_writes_after_a_delete_is_swept(backend):
    submit(backend)
    job = replace(backend.leases, seconds=0).claim()
    intake.erase(backend, job.owner, job.id)
    assert stored(backend) == set()
    backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"x"))
    sweeper.remove_dead_files(backend)
    assert stored(backend) == set()


@pytest.mark.parametrize("urls", [{}])
def test_a_job_whose_files_may_not_be_removed_holds_up_no_other(backend, monkeypatch):
    def refuse_one(storage, prefix):
        if locked.id in prefix:
            raise PermissionError(prefix)
        remove(storage, prefix)

    locked, other = submit(backend), submit(backend)
    for job in (locked, other):
        backend.store.mark_deleted(job.owner, job.id)
    remove = FileStorage.remove
    with monkeypatch.context() as patch:
        patch.setattr(FileStorage, "remove", refuse_one)
        with pytest.raises(PermissionError):
            sweeper.remove_dead_files(backend)
    assert stored(backend) == {upload_key(locked.id, "audio", 0)}

    sweeper.remove_dead_files(backend)
    assert stored(backend) == set()


def sweep(backend):
    backend.uploads.recover_overdue(backend.storage)
    sweeper.remove_dead_files(backend)


@pytest.mark.parametrize(("lease_seconds", "files_left"), [(3600, 1), (0, 0)])
def test_half_an_upload_is_hidden_then_swept(backend, lease_seconds, files_left):
    file = AudioFile("meeting.wav", BytesIO(speech()))
    admission = admit([file], [file], Options(sources=3), backend.settings.limits)
    upload = Upload("half", "local", admission, {"audio": ["a"], "references": ["b"]}, size=1)
    replace(backend.uploads, lease_seconds=lease_seconds).reserve(upload)
    backend.storage.write(upload_key(upload.id, "audio", 0), file.stream)

    sweep(backend)
    assert backend.store.newest("local", 10) == []
    assert backend.leases.claim() is None
    assert len(stored(backend)) == files_left


@pytest.mark.parametrize("urls", [{}])
def test_a_backup_taken_during_an_upload_loses_no_file_when_restored(backend, monkeypatch):
    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    def write_during_a_backup(*arguments):
        copy(database, backup)
        write(*arguments)

    database, backup = backend.engine.url.database, backend.settings.data_dir / "backup.sqlite"
    write = FileStorage.write
    with monkeypatch.context() as patch:
        patch.setattr(FileStorage, "write", write_during_a_backup)
        submit(with_settings(backend, lease_seconds=0.01))
    job = backend.leases.claim()
    backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"x"))
    files = stored(backend)

    time.sleep(0.02)
    copy(backup, database)
    assert backend.store.newest("local", 10) == []
    sweep(backend)
    assert stored(backend) == files
    assert backend.store.get("local", job.id).status == "queued"


def test_files_that_no_row_knows_are_reported_and_kept(backend, caplog):
    known = submit(backend)
    backend.storage.write("jobs/stranger/audio/0", BytesIO(b"x"))
    sweeper.remove_dead_files(backend)
    sweeper.report_unknown_files(backend)
    assert "jobs/stranger" in caplog.text
    assert known.id not in caplog.text
    assert "jobs/stranger/audio/0" in stored(backend)
