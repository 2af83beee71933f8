import re
import sqlite3
import subprocess
import sys
import time

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.acceptance.processes import environment
from tests.jobs.samples import settings_in, stored, submit
from unmingle.base.errors import UnmingleError
from unmingle.jobs import database
from unmingle.jobs.backend import open_backend
from unmingle.jobs.settings import Settings
from unmingle.jobs.tables import metadata, now


def refusal(settings):
    with pytest.raises(UnmingleError) as caught, open_backend(settings):
        pass
    return caught.value.code


def test_the_migrations_build_the_tables(backend):
    with backend.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def launch(env):
    script = """
from unmingle.jobs.backend import Settings, open_backend
import psycopg, unmingle.jobs.s3
print(flush=True), input()
with open_backend(Settings()) as backend:
    print(backend.scratch_dir)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen([sys.executable, "-c", script], env=env, **pipes)


def together(processes):
    """Let all open their backends at the same moment. Each one's exit code and output."""
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    outputs = [process.communicate()[0] for process in processes]
    return [(each.returncode, output) for each, output in zip(processes, outputs, strict=True)]


def test_processes_can_start_together_on_nothing(tmp_path, urls):
    env = environment(data_dir=tmp_path, **urls)
    ((code, _),) = set(together([launch(env) for _ in range(3)]))
    assert code == 0


def dump(engine):
    tables = sa.MetaData()
    with engine.connect() as connection:
        tables.reflect(connection)
        return {name: connection.execute(t.select()).all() for name, t in tables.tables.items()}


@pytest.mark.parametrize(
    ("version", "code"), [("9999", "database_too_new"), ("ae1027a6acf", "foreign_database")]
)
def test_a_database_of_an_unknown_version_is_refused_untouched(backend, version, code):
    submit(backend)
    with backend.engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{version}'")
    before = dump(backend.engine)
    assert refusal(backend.settings) == code
    assert dump(backend.engine) == before


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("alembic_version", ["ae1027a6acf"]),
        ("alembic_version", ["0001"]),
        ("alembic_version", []),
        ("jobs", ["theirs"]),
    ],
)
def test_another_applications_table_is_named_and_untouched(tmp_path, urls, table, rows):
    url = urls.get("database_url", f"sqlite:///{tmp_path}/theirs.sqlite")
    engine = database.connect(url)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE {table} (version_num TEXT)")
        for row in rows:
            connection.exec_driver_sql(f"INSERT INTO {table} VALUES ('{row}')")
    before, settings = dump(engine), settings_in(tmp_path, database_url=url)
    with pytest.raises(UnmingleError, match=f"Another app.*: {table}"), open_backend(settings):
        pass
    assert dump(engine) == before
    engine.dispose()


def test_sqlite_without_returning_is_refused_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    refused = pytest.raises(UnmingleError, match=r"has SQLite 3\.34\.1.* needs 3\.35 or later")
    with refused, open_backend(settings_in(tmp_path)):
        pass
    assert list(tmp_path.iterdir()) == []


def test_another_installations_database_is_refused_and_deletes_nothing(backend, tmp_path):
    submit(backend)
    before = stored(backend)
    wrong = {"database_url": f"sqlite:///{tmp_path}/other.sqlite"}
    assert refusal(backend.settings.model_copy(update=wrong)) == "instance_mismatch"
    assert stored(backend) == before != set()


def test_a_database_with_jobs_refuses_empty_storage(backend, tmp_path):
    submit(backend)
    empty = {"storage_url": (tmp_path / "empty").as_uri()}
    assert refusal(backend.settings.model_copy(update=empty)) == "instance_mismatch"


def test_of_two_new_databases_that_race_for_storage_one_gets_it(tmp_path, urls):
    def start(number):
        shared = urls.get("storage_url", (tmp_path / "storage").as_uri())
        return launch(environment(data_dir=tmp_path / str(number), storage_url=shared))

    assert sorted(code for code, _ in together([start(1), start(2)])) == [0, 1]


def test_the_clock_is_unix_time(backend):
    before = time.time()
    with backend.engine.connect() as connection:
        assert before - 0.01 <= connection.scalar(sa.select(now)) <= time.time() + 0.01


def test_connections_survive_a_restart_of_postgresql(postgres, tmp_path):
    with open_backend(settings_in(tmp_path, database_url=postgres.new_database())) as backend:
        job = submit(backend)
        postgres.kill()
        try:
            assert refusal(backend.settings) == "unavailable"
        finally:
            postgres.start()
        assert backend.leases.claim().id == job.id


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    command = re.escape("pip install '.[postgresql]'")
    settings = settings_in(tmp_path, database_url="postgresql://127.0.0.1/jobs")
    with pytest.raises(UnmingleError, match=command), open_backend(settings):
        pass


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://host/jobs", "sqlite://", "sqlite:///:memory:", "postgres://h:x/d"]
)
def test_a_bad_database_url_is_refused(url, tmp_path):
    assert refusal(settings_in(tmp_path, database_url=url)) == "invalid_setting"


def test_audio_limits_are_settings(monkeypatch):
    monkeypatch.setenv("UNMINGLE_MAX_SECONDS", "30")
    assert Settings.from_environment().limits.max_seconds == 30


def test_a_bad_setting_is_named_without_its_value(monkeypatch):
    monkeypatch.setenv("UNMINGLE_BROKER_URL", "amqp://user:hunter2@127.0.0.1")
    with pytest.raises(UnmingleError, match="UNMINGLE_BROKER_URL") as caught:
        Settings.from_environment()
    assert "hunter2" not in caught.value.detail
