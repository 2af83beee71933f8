import io
import select
import threading
import time
from contextlib import suppress
from http.client import HTTPResponse

import pytest

from tests.acceptance.processes import until
from tests.app.http.clients import connect, head, problem, status_of, upload_head
from tests.jobs.samples import post, speech, stored, with_settings
from unmingle.jobs.backend import Backend
from unmingle_app.http import connections, readiness
from unmingle_worker.attempt import run_next

FILE_PART = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'


def trickle(connection):
    """Send a byte at a time, and never idle, until the service answers or hangs up."""

    def answered():
        connection.sendall(b"x")
        return select.select([connection], [], [], 0)[0]

    with suppress(ConnectionError):
        until(answered, 20)


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


@pytest.fixture
def impatient(backend, serve):
    return serve(with_settings(backend, max_idle_seconds=0.5, max_downloads=1))


@pytest.mark.parametrize("behave", [trickle, id], ids=["slow", "idle"])
def test_a_client_that_dawdles_is_dropped(impatient, backend, behave):
    with connect(impatient, upload_head(10**6) + FILE_PART) as uploading:
        behave(uploading)
        assert status_of(uploading) == 408
    with connect(impatient, b"GET /healthz HTTP/1.1\r\nHost: local") as in_its_headers:
        behave(in_its_headers)
        assert is_closed(in_its_headers)
    assert stored(backend) == set()


def exchange(connection, request):
    """The status of the next reply, once all of it is read."""
    connection.sendall(request)
    with HTTPResponse(connection) as reply:
        reply.begin()
        reply.read()
        return reply.status


def test_a_connection_is_kept_between_requests_for_longer_than_a_client_may_stall(impatient):
    probe, refused = head("GET /healthz"), head("POST /nowhere", "Content-Length: 4")
    with connect(impatient) as kept, connect(impatient) as after_a_refusal:
        assert exchange(kept, probe) == 200
        assert exchange(after_a_refusal, refused) == 404
        after_a_refusal.sendall(b"late")
        time.sleep(5.5)  # Past uvicorn's default too.
        assert exchange(kept, probe) == exchange(after_a_refusal, probe) == 200

        kept.sendall(b"GET /")
        assert exchange(after_a_refusal, refused) == 404
        assert is_closed(kept)
        assert is_closed(after_a_refusal)


def test_keep_alive_outlasts_a_load_balancers_minute_and_then_ends(backend, serve):
    assert backend.settings.keep_alive_seconds > 60
    with connect(serve(with_settings(backend, keep_alive_seconds=0.2))) as connection:
        assert exchange(connection, head("GET /healthz")) == 200
        assert is_closed(connection)


def test_a_request_that_is_being_answered_is_not_idle(impatient):
    assert post(impatient, headers={"prefer": "wait=1"}).status_code == 202


def test_a_download_that_is_not_read_frees_its_slot(impatient, backend):
    reply = post(impatient)
    run_next(backend, threading.Event())
    key = backend.store.get("local", reply.json()["id"]).result_key("source_1.wav")
    backend.storage.write(key, io.BytesIO(bytes(2**25)))  # More than a socket's buffers hold.
    url = f"{reply.headers['location']}/sources/1"
    with connect(impatient, head(f"GET {url}")) as unread:
        assert status_of(unread) == 200
        until(lambda: impatient.head(url).status_code == 200, 20)


def test_the_oldest_idle_connection_makes_way(client, monkeypatch):
    monkeypatch.setattr(connections, "MAX_IDLE_CONNECTIONS", 2)
    with connect(client) as oldest, connect(client):
        assert client.get("/healthz").is_success
        assert is_closed(oldest)


def test_uploads_are_counted_and_a_broken_one_leaves_nothing(backend, serve):
    client = serve(with_settings(backend, max_uploads=1))
    with connect(client, upload_head(10**7, "Expect: 100-continue")) as uploading:
        assert status_of(uploading) == 100
        uploading.sendall(FILE_PART + speech(20))
        assert problem(post(client)) == (429, "too_many_requests")
        assert client.get("/v1/separations").is_success
    until(lambda: post(client, b"text").status_code == 422, 20)
    assert stored(backend) == set()
    assert client.get("/v1/separations").json()["items"] == []


def test_a_form_without_its_end_is_refused(client):
    field = b'--b\r\nContent-Disposition: form-data; name="sources"\r\n\r\n2\r\n'
    headers = {"content-type": "multipart/form-data; boundary=b"}
    half = field + FILE_PART + speech()
    reply = client.post("/v1/separations", content=half, headers=headers)
    assert problem(reply) == (400, "malformed_request")
    assert client.post("/v1/separations", content=half + b"\r\n--b--", headers=headers).is_success


@pytest.mark.parametrize("end", ["", "/events"], ids=["wait", "stream"])
def test_watchers_are_counted_until_they_leave(backend, serve, end):
    client = serve(with_settings(backend, max_watchers=1))
    job = post(client).headers["location"]

    def watch():
        with client.stream("GET", f"{job}/events") as reply:
            return reply.status_code

    with connect(client, head(f"GET {job}{end}", "Prefer: wait=60")):
        for _ in range(5):  # Lets the service take that request first.
            assert client.get(job).is_success
        assert watch() == 429
        assert problem(client.get(job, headers={"prefer": "wait=9"})) == (429, "too_many_requests")
        assert post(client, headers={"prefer": "wait=60"}).status_code == 202
    until(lambda: watch() == 200, 20)


def test_readiness_does_not_wait_for_a_frozen_part(backend, serve, monkeypatch):
    thaw, calls = threading.Event(), []
    monkeypatch.setattr(Backend, "check_database", lambda _: calls.append(1) or thaw.wait(60))
    monkeypatch.setattr(readiness, "TIMEOUT_SECONDS", 0.2)
    client = serve(backend)
    for _ in range(2):
        reply = client.get("/readyz")
        assert "database" in reply.json()["detail"]
        assert reply.headers["retry-after"]
    assert calls == [1]
    thaw.set()
    until(lambda: "database" not in client.get("/readyz").text, 20)
