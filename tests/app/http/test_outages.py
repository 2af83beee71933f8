import tempfile
import threading
from pathlib import Path

import pytest

from tests.app.http.clients import problem
from tests.jobs.samples import post, speech, stored
from unmingle.jobs.backend import open_backend
from unmingle.jobs.settings import Settings
from unmingle.jobs.store import JobStore
from unmingle.jobs.uploads import Uploads
from unmingle_app.http import deadline

FULL = Path("/dev/full")


def test_a_database_that_is_down_is_named_but_not_its_address(postgres, serve, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres.new_database(), storage_url=None)
    with open_backend(settings) as backend:
        client = serve(backend)
        job = post(client).headers["location"]
        postgres.stop()
        try:
            reads = [job, f"{job}/events", "/v1/separations", "/metrics", "/readyz"]
            replies = [post(client), client.delete(job), *map(client.get, reads)]
            assert client.get("/healthz").is_success
        finally:
            postgres.start()
        for reply in replies:
            assert problem(reply) == (503, "unavailable")
            assert reply.headers["retry-after"]
            assert "database" in reply.text
            assert str(postgres.port) not in reply.text
        assert client.get(job).is_success


def test_a_frozen_database_gets_a_refusal_and_not_silence(client, monkeypatch):
    job = post(client).headers["location"]
    thaw = threading.Event()
    monkeypatch.setattr(deadline, "REPLY_SECONDS", 0.2)
    monkeypatch.setattr(JobStore, "get", lambda *_: thaw.wait(60))
    monkeypatch.setattr(Uploads, "check_room", lambda *_: thaw.wait(60))
    replies = [client.get(job), client.get(f"{job}/archive"), post(client)]
    thaw.set()
    assert {problem(reply) for reply in replies} == {(503, "unavailable")}


@pytest.mark.skipif(not FULL.exists(), reason="needs /dev/full")
def test_a_disk_that_fills_during_an_upload_gives_507(client, backend, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: FULL.open("w+b"))
    assert problem(post(client, speech(20))) == (507, "storage_full")
    assert stored(backend) == set()
