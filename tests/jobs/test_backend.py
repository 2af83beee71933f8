import shutil
import subprocess
import sys
from io import BytesIO

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.acceptance.processes import environment
from tests.jobs.samples import settings_in, stored, submit
from unmingle.errors import UnmingleError
from unmingle.jobs.backend import open_backend
from unmingle.jobs.settings import Settings
from unmingle.jobs.tables import metadata


def refusal(settings):
    with pytest.raises(UnmingleError) as caught, open_backend(settings):
        pass
    return caught.value.code


def test_the_migrations_build_the_tables(backend):
    with backend.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_can_start_together_on_an_empty_folder(tmp_path):
    script = """
from unmingle.jobs.backend import Settings, open_backend
print(flush=True), input()
with open_backend(Settings()) as backend:
    print(backend.scratch_dir)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command, env = [sys.executable, "-c", script], environment(data_dir=tmp_path)
    processes = [subprocess.Popen(command, env=env, **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0, 0, 0]


def test_a_newer_database_is_refused(backend):
    with backend.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert refusal(backend.settings) == "database_too_new"


def test_another_installations_storage_is_refused(backend, tmp_path):
    update = {"storage_url": backend.storage.root.as_uri()}
    assert refusal(settings_in(tmp_path / "other").model_copy(update=update)) == "instance_mismatch"


def test_a_database_with_jobs_refuses_empty_storage(backend):
    submit(backend)
    shutil.rmtree(backend.storage.root)
    assert refusal(backend.settings) == "instance_mismatch"


def test_a_broken_write_leaves_the_old_content_and_nothing_else(backend):
    class Broken(BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    backend.storage.write("jobs/a/b", BytesIO(b"old"))
    with pytest.raises(ZeroDivisionError):
        backend.storage.write("jobs/a/b", Broken(b"new"))
    with backend.storage.open("jobs/a/b") as stream:
        assert stream.read() == b"old"
    assert stored(backend) == {"jobs/a/b"}


def test_audio_limits_are_settings(monkeypatch):
    monkeypatch.setenv("UNMINGLE_MAX_SECONDS", "30")
    assert Settings.from_environment().limits.max_seconds == 30


def test_a_bad_setting_is_named_without_its_value(monkeypatch):
    monkeypatch.setenv("UNMINGLE_BROKER_URL", "amqp://user:hunter2@127.0.0.1")
    with pytest.raises(UnmingleError, match="UNMINGLE_BROKER_URL") as caught:
        Settings.from_environment()
    assert "hunter2" not in caught.value.detail
