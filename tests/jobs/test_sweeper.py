import sqlite3
from contextlib import closing
from dataclasses import replace
from io import BytesIO

import pytest

from tests.jobs.samples import speech, stored, submit
from unmingle.admission import admit
from unmingle.audio.files import AudioFile
from unmingle.jobs import intake, store, sweeper
from unmingle.jobs.record import upload_key
from unmingle.jobs.storage import FileStorage
from unmingle.options import Options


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


def sweep(backend):
    sweeper.settle_overdue_uploads(backend)
    sweeper.remove_dead_files(backend)


@pytest.mark.parametrize(("allowed_seconds", "files_left"), [(3600, 1), (0, 0)])
def test_half_an_upload_is_hidden_then_swept(backend, monkeypatch, allowed_seconds, files_left):
    monkeypatch.setattr(store, "RECEIVING_SECONDS", allowed_seconds)
    file = AudioFile("meeting.wav", BytesIO(speech()))
    admission = admit([file], [file], Options(sources=3), backend.settings.limits)
    names = {"audio": [file.name], "references": [file.name]}
    job_id = backend.store.reserve("local", admission, names)
    backend.storage.write(upload_key(job_id, "audio", 0), file.stream)

    sweep(backend)
    assert backend.store.newest("local", 10) == []
    assert backend.leases.claim() is None
    assert len(stored(backend)) == files_left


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
        patch.setattr(store, "RECEIVING_SECONDS", 0)
        patch.setattr(FileStorage, "write", write_during_a_backup)
        submit(backend)
    job = backend.leases.claim()
    backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"x"))
    files = stored(backend)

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
