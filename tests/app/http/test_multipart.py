import asyncio
import io
import tempfile

import httpx
import numpy as np
import psutil
import pytest

from tests.app.http.clients import problem
from tests.jobs.samples import speech
from unmingle.jobs.record import upload_key
from unmingle_app.http.multipart import parse_form


@pytest.fixture
def spool(tmp_path):
    with tempfile.TemporaryFile(dir=tmp_path) as spool:
        yield spool


def parsed(backend, spool, files, chunk):
    headers = {"content-type": "multipart/form-data; boundary=edge"}
    body = httpx.Request("POST", "http://localhost", files=files, headers=headers).read()

    async def chunks():
        for start in range(0, len(body), chunk):
            yield body[start : start + chunk]

    return asyncio.run(parse_form(chunks(), b"edge", spool, backend.disk))


@pytest.mark.parametrize("chunk", [1, 7, 2**16])
def test_each_file_is_its_own_bytes_however_the_body_is_cut(backend, spool, chunk):
    contents = [b"first\r\n--edg", b"", b"\r\n", b"0123456789"]
    files = [("audio", (f"é {n}.wav", content)) for n, content in enumerate(contents)]
    form = parsed(backend, spool, [*files[:2], ("sources", (None, "três")), *files[2:]], chunk)
    assert form["sources"] == ["três"]
    assert [(file.name, file.stream.read()) for file in form["audio"]] == [f for _, f in files]

    first, *_, last = (file.stream for file in form["audio"])
    assert (first.seek(-3, io.SEEK_END), last.seek(4)) == (9, 4)
    assert (last.read(2), first.read(99), last.read(2), last.tell()) == (b"45", b"edg", b"67", 8)
    assert (last.readinto(buffer := bytearray(3)), buffer) == (2, b"89\0")
    assert (first.seek(14), first.read(1)) == (14, b"")


def test_the_most_files_are_all_in_one_spool(backend, spool):
    content = np.random.default_rng(0).bytes(3000)
    before = psutil.Process().open_files()
    form = parsed(backend, spool, [("audio", ("会" * 255, content))] * 128, 2**16)
    assert len(psutil.Process().open_files()) <= len(before)
    assert spool.tell() == 128 * len(content)
    assert {file.stream.read() for file in form["audio"]} == {content}


def test_files_among_others_are_stored_whole(client, backend):
    audio, *references = speech(1), speech(1)[:-8] + b"a" * 8, speech(1)[:-8] + b"b" * 8
    files = [("references", references[0]), ("audio", audio), ("references", references[1])]
    unused = ("audio", ("", b""))
    job = client.post("/v1/separations", files=[*files, unused], data={"sources": 2}).json()
    for role, contents in {"audio": [audio], "references": references}.items():
        for position, content in enumerate(contents):
            with backend.storage.open(upload_key(job["id"], role, position)) as stream:
                assert stream.read() == content


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([("audio", b"x")] * 129, "128 files"),
        ([("seed", (None, "1"))] * 65, "64 other fields"),
        ([("seed", (None, "1" * 4097))], "4,096 bytes"),
        ([("audio", ("n" * 2000, b"x"))] * 100, "names and headers"),
    ],
)
def test_what_would_be_held_in_memory_is_bounded(client, files, cause):
    reply = client.post("/v1/separations", files=files)
    assert problem(reply) == (400, "malformed_request")
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("", b"--b--"),
        ("; boundary=" + "b" * 5000, b"--b--"),
        ("; boundary=b", b""),
        ("; boundary=b", b"--b\r\n\r\nno headers\r\n--b--"),
        ("; boundary=b", b"--b\r\nno colon\r\n\r\n\r\n--b--"),
    ],
    ids=["no boundary", "long boundary", "empty", "nameless part", "bad header"],
)
def test_a_broken_form_is_refused(client, parameters, body):
    headers = {"content-type": f"multipart/form-data{parameters}"}
    reply = client.post("/v1/separations", content=body, headers=headers)
    assert problem(reply) == (400, "malformed_request")


def test_a_file_is_no_option(client):
    reply = client.post("/v1/separations", files={"audio": speech(), "sources": b"3"})
    assert problem(reply) == (422, "invalid_option")
