import json
import logging
import threading

import pytest
from pydantic import SecretStr
from sqlalchemy.exc import OperationalError

from tests.app.http.clients import connect, problem, status_of, upload_head
from tests.jobs.samples import post, speech, with_settings
from unmingle.base.errors import UnmingleError
from unmingle.jobs.backend import open_backend
from unmingle.jobs.logs import JsonFormatter
from unmingle.jobs.sessions import SessionStore
from unmingle.jobs.tables import sessions
from unmingle_app.http import deadline, session
from unmingle_app.http.auth import COOKIE, PUBLIC
from unmingle_app.http.keys import new_key
from unmingle_app.http.server import listen
from unmingle_worker.attempt import run_next

ANN, ANN_NEXT, BOB = (new_key(owner) for owner in ("ann", "ann", "bob"))


def secret(entry):
    return entry.partition(":")[2]


def bearer(entry):
    return {"authorization": f"Bearer {secret(entry)}"}


def keyed(backend, *entries):
    return with_settings(backend, api_keys=SecretStr(", ".join(entries)))


@pytest.fixture
def client(backend, serve):
    return serve(keyed(backend, ANN, ANN_NEXT, BOB))


@pytest.mark.parametrize(
    "entry",
    ["ann:hunter2", "ann:" + "hunter" * 9, secret(BOB), f"a b:{secret(BOB)}", f"bob:{secret(ANN)}"],
    ids=["short", "repetitive", "no owner", "bad owner", "shared"],
)
def test_a_weak_or_malformed_key_stops_the_start_and_is_not_shown(backend, entry):
    with pytest.raises(UnmingleError, match=r"Entry 2 of .* `unmingle key OWNER`") as refusal:
        listen("127.0.0.1", 0, keyed(backend, ANN, entry).settings)
    assert entry[-6:] not in refusal.value.detail


def test_every_route_but_the_public_ones_needs_a_key(client):
    paths = client.get("/openapi.json").json()["paths"]
    wrong = [{}, bearer(new_key("ann")), {"authorization": b"Bearer \xe9"}, {"cookie": COOKIE}]
    assert "/metrics" in paths
    for path, operations in paths.items():
        for method, operation in operations.items():
            public = (method.upper(), path) in PUBLIC
            assert ("security" in operation) != public
            for headers in wrong:
                reply = client.request(method, path, headers=headers)
                assert (reply.status_code == 401) != public
    reply = client.get("/v1/session")
    assert problem(reply) == (401, "unauthorized")
    assert reply.headers["www-authenticate"] == "Bearer"


def test_a_stranger_is_refused_before_sending_a_body(client):
    with connect(client, upload_head(10**9, "Expect: 100-continue")) as connection:
        assert status_of(connection) == 401


def test_an_owner_has_only_their_own_jobs_through_any_of_their_keys(client, backend):
    job = post(client, headers=bearer(ANN)).headers["location"]
    run_next(backend, threading.Event())
    reads = [("GET", end) for end in ("", "/sources/1", "/metrics", "/archive", "/events")]
    for method, end in [*reads, ("POST", "/cancel"), ("DELETE", "")]:
        reply = client.request(method, job + end, headers=bearer(BOB))
        assert problem(reply) == (404, "job_not_found")
        assert client.get("/v1/separations", headers=bearer(BOB)).json()["items"] == []
        assert client.request(method, job + end, headers=bearer(ANN_NEXT)).is_success


def test_an_idempotency_key_counts_for_one_owner_and_one_content(client):
    content = speech()  # Made once, because a float WAV holds the time of its making.

    def send(entry, **fields):
        headers = {**bearer(entry), "idempotency-key": "monday"}
        return post(client, content, headers=headers, **fields)

    first = send(ANN).headers["location"]
    assert send(ANN).headers["location"] == first
    assert send(BOB).headers["location"] != first
    assert problem(send(ANN, sources=2)) == (422, "idempotency_key_reused")


def test_with_keys_any_host_name_is_answered(client):
    assert client.get("/metrics", headers={**bearer(BOB), "host": "voices.test"}).is_success


def test_a_cookie_stands_for_the_key_until_signing_out(client):
    job = post(client, headers=bearer(ANN)).headers["location"]
    cookie = client.post("/v1/session", headers=bearer(ANN)).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert secret(ANN) not in cookie
    assert "Secure" not in cookie
    assert client.get("/v1/session").json() == {"owner": "ann", "keys": True}
    assert client.get(job).is_success
    assert client.post("/v1/session").status_code == 401
    assert client.delete("/v1/session").status_code == 204
    assert client.get(job).status_code == 401
    over_tls = client.post("/v1/session", headers={**bearer(ANN), "origin": "https://voices.test"})
    assert "Secure" in over_tls.headers["set-cookie"]


def test_a_cookie_works_in_any_process_that_still_has_its_key(client, backend, serve):
    token = client.post("/v1/session", headers=bearer(ANN)).cookies[COOKIE]
    for entries, status in [([BOB, ANN], 200), ([BOB, ANN_NEXT], 401)]:
        other = serve(keyed(backend, *entries))
        reply = other.get("/v1/session", headers={"cookie": f"{COOKIE}={token}"})
        assert reply.status_code == status


def sign_in(client, entry=ANN):
    """The header that a copy of the new cookie would be sent in."""
    token = client.post("/v1/session", headers=bearer(entry)).cookies[COOKIE]
    return {"cookie": f"{COOKIE}={token}"}


def test_signing_out_ends_that_session_in_every_process(client, backend, serve):
    copy, other = sign_in(client), serve(keyed(backend, ANN))
    elsewhere = sign_in(other)
    assert other.get("/v1/session", headers=copy).is_success
    assert client.delete("/v1/session").status_code == 204
    with open_backend(backend.settings) as reopened:
        for process in (client, other, serve(keyed(reopened, ANN))):
            assert problem(process.get("/v1/session", headers=copy)) == (401, "unauthorized")
            assert process.get("/v1/session", headers=elsewhere).is_success


def test_signing_in_again_ends_the_session_whose_cookie_it_replaces(client):
    first, second = sign_in(client), sign_in(client, BOB)
    assert client.get("/v1/session", headers=first).status_code == 401
    assert client.get("/v1/session", headers=second).json()["owner"] == "bob"


def test_signing_out_ends_the_sessions_event_streams(client):
    sign_in(client)
    with client.stream("GET", post(client).headers["location"] + "/events") as stream:
        client.delete("/v1/session")
        assert b'"code":"unauthorized"' in stream.read()


def test_a_cookie_is_found_among_others_of_its_name(client):
    ours, theirs = ("cookie", sign_in(client)["cookie"]), ("cookie", f"a=b; {COOKIE}=12.ab")
    client.cookies.clear()
    for headers in ([ours, theirs], [theirs, ours]):
        assert client.get("/v1/session", headers=headers).is_success
    client.delete("/v1/session", headers=[ours, theirs])
    assert client.get("/v1/session", headers=[ours]).status_code == 401


def test_a_cookie_does_not_make_up_for_a_wrong_key(client):
    sign_in(client)
    assert client.get("/v1/session", headers=bearer(new_key("ann"))).status_code == 401


def test_a_session_expires_and_the_database_holds_no_token(client, backend, monkeypatch):
    monkeypatch.setattr(session, "SESSION_SECONDS", -1)
    token = client.post("/v1/session", headers=bearer(ANN)).headers["set-cookie"].partition(";")[0]
    assert client.get("/v1/session", headers={"cookie": token}).status_code == 401
    monkeypatch.undo()
    cookie = sign_in(client)["cookie"]
    with backend.engine.connect() as connection:
        (row,) = connection.execute(sessions.select())
    assert row.digest not in cookie


def test_a_session_that_cannot_be_checked_is_an_outage(client, monkeypatch):
    sign_in(client)

    def fail(*_):
        raise OperationalError("", None, OSError())

    monkeypatch.setattr(SessionStore, "is_open", fail)
    assert problem(client.get("/v1/session")) == (503, "unavailable")
    assert client.get("/").is_success

    thaw = threading.Event()
    monkeypatch.setattr(deadline, "REPLY_SECONDS", 0.2)
    monkeypatch.setattr(SessionStore, "is_open", lambda *_: thaw.wait(60))
    reply = client.get("/v1/session")
    thaw.set()
    assert problem(reply) == (503, "unavailable")


def test_a_cookie_writes_only_from_the_services_own_pages(client):
    client.post("/v1/session", headers=bearer(ANN))
    for foreign in ({"origin": "http://127.0.0.1:1"}, {"sec-fetch-site": "same-site"}):
        assert problem(post(client, headers=foreign)) == (403, "cross_origin_write")
    for own in ({"origin": str(client.base_url)}, {"sec-fetch-site": "same-origin"}):
        assert post(client, headers=own).status_code == 202


def test_the_log_joins_request_and_job_and_holds_no_key(client, backend, caplog):
    caplog.set_level(logging.INFO, "unmingle_app")
    caplog.set_level(logging.INFO, "unmingle_worker")
    caplog.handler.setFormatter(JsonFormatter())
    reply = post(client, headers=bearer(ANN))
    client.get("/v1/session", params={"key": secret(BOB)})
    run_next(backend, threading.Event())
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    about_job = [line for line in lines if line.get("job_id") == reply.json()["id"]]
    assert reply.headers["x-request-id"] in {line.get("request_id") for line in about_job}
    events = {line["event"] for line in about_job}
    assert events == {"request_finished", "attempt_started", "job_succeeded"}
    assert secret(ANN) not in caplog.text
    assert secret(BOB) not in caplog.text
