"""Backup and restore, with the commands of docs/operating.md."""

import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest

from tests.jobs.samples import publish, settings_in, stored, submit, wav
from tests.servers import program
from unmingle.jobs.backend import open_backend
from unmingle.jobs.intake import erase
from unmingle.jobs.record import LOCAL_OWNER
from unmingle.jobs.sweeper import remove_dead_files, report_unknown_files
from unmingle.schema.job import Status
from unmingle_worker.attempt import run_next


@pytest.fixture
def back_up(backend, tmp_path, request):
    """Backs the database up, and returns the settings of a restored copy."""

    def run():
        if (url := backend.settings.database_url) is None:
            copy = tmp_path / "backup.sqlite"
            with closing(sqlite3.connect(backend.engine.url.database)) as database:
                database.execute(f"VACUUM INTO '{copy}'")
            restored = f"sqlite:///{copy}"
        else:
            dump, restored = tmp_path / "dump", request.getfixturevalue("postgres").new_database()
            subprocess.run([program("pg_dump"), "-Fc", "-f", dump, url], check=True)
            subprocess.run([program("pg_restore"), "-O", "-d", restored, dump], check=True)
        return backend.settings.model_copy(update={"database_url": restored})

    return run


def succeed(backend, job):
    backend.storage.write(job.result_key("source_1.wav"), BytesIO(b"published"))
    assert publish(backend, job)
    remove_dead_files(backend)
    return job.result_key("source_1.wav")


def test_a_backup_serves_its_jobs_from_new_urls(backend, back_up, tmp_path):
    done = submit(backend)
    result = succeed(backend, backend.leases.claim())
    waiting = submit(backend)
    database_url = back_up().database_url
    for key in backend.storage.keys(""):
        (tmp_path / "copy" / key).parent.mkdir(parents=True, exist_ok=True)
        with backend.storage.open(key) as stream, (tmp_path / "copy" / key).open("wb") as file:
            shutil.copyfileobj(stream, file)

    urls = {"database_url": database_url, "storage_url": (tmp_path / "copy").as_uri()}
    with open_backend(settings_in(tmp_path / "new", **urls)) as restored:
        assert restored.store.get(LOCAL_OWNER, done.id).status == Status.SUCCEEDED
        assert restored.storage.size(result) == len(b"published")
        assert restored.leases.claim().id == waiting.id
        assert submit(restored).number > waiting.number


def test_jobs_newer_than_the_backup_are_reported_and_kept(backend, back_up, caplog):
    older = back_up()
    job = submit(backend)
    succeed(backend, backend.leases.claim())
    before = stored(backend)
    with open_backend(older) as restored:
        remove_dead_files(restored)
        report_unknown_files(restored)
    assert stored(backend) == before
    assert job.id in caplog.text


@pytest.mark.parametrize("ending", ["canceled", "succeeded"])
def test_results_published_after_the_backup_are_kept_until_deleted(backend, back_up, ending):
    submit(backend)
    job = backend.leases.claim()
    older = back_up()
    succeed(backend, job)
    before = stored(backend)

    with open_backend(older) as restored:
        restored.leases.recover_expired(by=restored.leases.clock() + 3600)
        remove_dead_files(restored)
        if ending == "succeeded":
            succeed(restored, restored.leases.claim())
        assert restored.store.cancel(LOCAL_OWNER, job.id).status == ending
        remove_dead_files(restored)
        assert stored(backend) >= before

        erase(restored, LOCAL_OWNER, job.id)
        remove_dead_files(restored)
        assert backend.storage.keys("") == ["instance"]


def test_a_worker_on_an_old_copy_discards_no_published_result(backend, back_up):
    """There the job still waits, so the worker's attempt has the published one's number."""
    job = submit(backend, wav(np.zeros((16000, 2))))
    older = back_up()
    result = succeed(backend, backend.leases.claim())
    with open_backend(older) as copy:
        assert run_next(copy, threading.Event())
        assert copy.store.get(LOCAL_OWNER, job.id).status == Status.FAILED
        remove_dead_files(copy)
    assert result in stored(backend)
