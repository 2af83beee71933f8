from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy.exc import DBAPIError

from tests.conftest import running
from tests.jobs.samples import publish, settings_in, speech, stored, submit
from tests.pooler import PgBouncer
from unmingle.jobs import intake, postgresql, sweeper
from unmingle.jobs.backend import open_backend


@pytest.fixture(scope="module")
def pgbouncer(postgres):
    yield from running(lambda: PgBouncer(postgres))


@pytest.fixture
def urls(pgbouncer):
    return {"database_url": pgbouncer.new_database()}


def timeouts(execute):
    names = ["idle_in_transaction_session_timeout", "lock_timeout"]
    return [execute(f"SHOW {name}").fetchone()[0] for name in names]


def test_more_clients_than_connections_see_jobs_through(backend):
    clip = speech(0.5)

    def life(number):
        submit(backend, clip, key=str(number))
        while (job := backend.leases.claim()) is None:
            pass
        assert backend.leases.renew(job, "fitting", 0.5)
        assert publish(backend, job)
        intake.erase(backend, job.owner, job.id)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(life, range(40)))
    sweeper.remove_dead_files(backend)
    assert backend.store.queue_stats().outcomes["succeeded"] == 40
    assert stored(backend) == set()


def test_each_transaction_has_the_timeouts_and_the_pools_other_clients_dont(backend, urls):
    with backend.engine.connect() as connection:
        for _ in range(3):
            assert timeouts(connection.exec_driver_sql) == ["10s", "30s"]
            connection.commit()
    with psycopg.connect(urls["database_url"], autocommit=True) as other:
        assert timeouts(other.execute) == ["0", "0"]


def test_a_frozen_client_loses_its_locks(tmp_path, urls, monkeypatch):
    monkeypatch.setattr(postgresql, "_IDLE_SECONDS", 1)
    settings = settings_in(tmp_path, **urls)
    with open_backend(settings) as backend, backend.engine.connect() as frozen:
        frozen.exec_driver_sql("LOCK TABLE jobs")
        assert submit(backend).status == "queued"
        with pytest.raises(DBAPIError):
            frozen.commit()


def test_a_timeout_in_the_urls_options_wins(tmp_path, postgres):
    url = f"{postgres.new_database()}?options=-c%20lock_timeout%3D7s"
    settings = settings_in(tmp_path, database_url=url)
    with open_backend(settings) as backend, backend.engine.connect() as connection:
        assert timeouts(connection.exec_driver_sql) == ["10s", "7s"]
