import errno

import numpy as np
import pytest

from tests.app.http.clients import connect, head, problem, status_of, upload_head
from tests.jobs.samples import post, speech, stored, wav, with_settings
from unmingle.jobs import sweeper
from unmingle.jobs.disk import Space
from unmingle.jobs.storage import FileStorage


def test_what_a_header_shows_is_refused_and_nothing_is_kept(client, backend):
    noise = np.random.default_rng(0).normal(size=(16000, 2))
    assert problem(post(client, wav(noise[:, 0]))) == (422, "too_few_channels")
    assert problem(post(client, wav(noise[:800]))) == (422, "too_short")
    assert problem(post(client, b"only text")) == (422, "undecodable_audio")
    assert client.get("/v1/separations").json()["items"] == []
    assert stored(backend) == set()


def test_a_stray_slash_is_refused_in_words(client):
    assert problem(client.post("/v1/separations/")) == (404, "not_found")


def test_a_bad_field_is_refused_by_name(client):
    for name, value in [("colour", "red"), ("sources", 17), ("method", "x"), ("seed", [1, 2])]:
        reply = post(client, **{name: value})
        assert problem(reply) == (422, "invalid_option")
        assert name in reply.json()["detail"]


def test_a_request_that_is_no_proper_form_is_refused(client):
    def send(**request):
        return problem(client.post("/v1/separations", **request))

    assert send(data={"sources": 3}) == (415, "not_multipart")
    assert send(files={"sources": (None, "3")}) == (422, "missing_audio")
    assert send(files={"sources": (None, "3"), "audio": (None, "a.wav")}) == (422, "not_a_file")
    multipart = {"content-type": "multipart/form-data; boundary=b"}
    assert send(content=b"nonsense", headers=multipart) == (400, "malformed_request")


def test_wrong_addresses_get_problems(client):
    job = post(client).headers["location"]
    assert problem(client.get("/nowhere")) == (404, "not_found")
    assert problem(client.put("/healthz")) == (405, "method_not_allowed")
    assert problem(client.get("/v1/separations/nobody")) == (404, "job_not_found")
    assert problem(client.get("/v1/separations?cursor=x")) == (422, "invalid_parameter")
    for result in ("sources/1", "metrics", "archive"):
        assert problem(client.get(f"{job}/{result}")) == (409, "no_results")


def test_too_large_a_request_is_refused_with_or_without_its_length(backend, serve):
    client = serve(with_settings(backend, max_request_bytes=1000))
    request = client.build_request("POST", "/v1/separations", files={"audio": speech()})
    headers = {"content-type": request.headers["content-type"]}
    for content in (request.read(), iter([request.read()])):
        reply = client.post("/v1/separations", content=content, headers=headers)
        assert problem(reply) == (413, "request_too_large")


def test_an_upload_is_refused_before_it_fills_the_disk(client, monkeypatch):
    """One with a length is refused unread, and one without as soon as room runs out."""
    space = Space(total=2**40, free=2**30)
    monkeypatch.setattr(Space, "at", lambda _: space)
    for length, status in [(2**20, 100), (2**30, 507), (2**40, 413)]:
        with connect(client, upload_head(length, "Expect: 100-continue")) as connection:
            assert status_of(connection) == status

    headers = "Content-Type: multipart/form-data; boundary=b", "Transfer-Encoding: chunked"
    request = head("POST /v1/separations", *headers, "Expect: 100-continue")
    with connect(client, request) as connection:
        assert status_of(connection) == 100
        space = Space(total=2**40, free=0)
        connection.sendall(b"3\r\n--b\r\n")
        assert status_of(connection) == 507
    assert "disk" in client.get("/readyz").json()["detail"]


def test_storage_that_refuses_a_download_is_not_called_an_outage(client, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied", "/secret/path")

    monkeypatch.setattr(FileStorage, "size", refuse)
    detail = client.get("/v1/example").json()["detail"]
    assert detail == "The storage refuses access. Ask the operator to check its keys and rights."


def test_a_full_queue_refuses_until_there_is_room(backend, serve):
    client = serve(with_settings(backend, max_waiting_jobs=1))
    first, second = post(client), post(client)
    assert problem(second) == (429, "too_many_jobs")
    assert second.headers["retry-after"]
    client.post(first.headers["location"] + "/cancel")
    assert post(client).status_code == 202


def test_only_a_loopback_name_is_answered(client):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert client.get("/healthz", headers={"host": host}).status_code == 200
    for host in ("example.test", "localhost.example.test", "[", ""):
        assert problem(client.get("/healthz", headers={"host": host})) == (400, "host_not_allowed")


def test_only_the_services_own_pages_may_write(client):
    for origin in ("https://example.test", "http://127.0.0.1:1", "null"):
        assert problem(post(client, headers={"origin": origin})) == (403, "cross_origin_write")
    assert post(client, headers={"origin": str(client.base_url)}).status_code == 202


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (OSError(errno.ENOSPC, "No space", "/secret/path"), (507, "storage_full")),
        (OSError(errno.EIO, "Broken", "/secret/path"), (503, "unavailable")),
        (RuntimeError("/secret/path"), (500, "internal_error")),
    ],
)
def test_a_fault_shows_no_path_and_leaves_no_file(client, backend, monkeypatch, error, expected):
    write = FileStorage.write

    def write_and_fail(*args):
        write(*args)
        raise error

    monkeypatch.setattr(FileStorage, "write", write_and_fail)
    reply = post(client)
    assert problem(reply) == expected
    assert "secret" not in reply.text
    sweeper.remove_dead_files(backend)
    assert stored(backend) == set()


def test_readiness_names_the_parts_that_are_down(client, backend):
    (backend.storage.root / "instance").unlink()
    reply = client.get("/readyz")
    assert problem(reply) == (503, "unavailable")
    assert reply.json()["detail"] == "Not ready: storage, workers."
