"""What the Storage protocol promises, of files and of S3."""

import errno
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

import pytest

from tests.servers import free_port
from unmingle.errors import UnmingleError
from unmingle.jobs.s3 import PART_BYTES, Bucket, S3Storage
from unmingle.jobs.storage import is_full, open_storage

LARGE = random.Random(0).randbytes(2 * PART_BYTES + 12345)


@pytest.fixture(params=["files", "s3"])
def url(request, tmp_path):
    if request.param == "files":
        return tmp_path.as_uri()
    return request.getfixturevalue("seaweedfs").new_storage()


@pytest.fixture
def storage(url):
    return open_storage(url)


def read(storage, key):
    with storage.open(key) as stream:
        return stream.read()


def remains(storage):
    """Whatever takes room below `jobs`, seen or unseen."""
    hidden = storage.unfinished_uploads() if isinstance(storage, S3Storage) else []
    return storage.keys("jobs") + hidden


@pytest.mark.parametrize("size", [0, 1, PART_BYTES, len(LARGE)])
def test_what_is_written_is_read(storage, size):
    storage.write("jobs/a/b", BytesIO(LARGE[:size]))
    assert storage.size("jobs/a/b") == size
    assert read(storage, "jobs/a/b") == LARGE[:size]


def test_a_stream_seeks_and_reads_as_a_file_does(storage):
    storage.write("a", BytesIO(LARGE))
    moves = [(5, 0, 10), (-7, 2, 100), (9, 2, 1), (-(2**22), 1, 3), (1, 0, PART_BYTES + 9)]
    with storage.open("a") as stream, BytesIO(LARGE) as model:
        for offset, whence, size in moves:
            assert stream.seek(offset, whence) == model.seek(offset, whence)
            assert stream.read(size) == model.read(size)
            assert stream.tell() == model.tell()


def test_a_missing_key_is_a_missing_file(storage):
    for use in (storage.size, storage.open):
        with pytest.raises(FileNotFoundError):
            use("jobs/none")


def test_a_prefix_ends_at_a_slash(storage):
    for key in ("jobs/1/a", "jobs/1/b/c", "jobs/10/a"):
        storage.write(key, BytesIO(b"x"))
    assert storage.children("jobs") == ["1", "10"]
    assert storage.children("jobs/1") == ["a", "b"]
    storage.remove("jobs/1")
    storage.remove("jobs/1")
    assert storage.keys("jobs") == ["jobs/10/a"]


def test_of_rival_creators_one_wins(storage):
    def create(number):
        storage.create("a", b"%d" % number)
        return read(storage, "a")

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(create, range(6)))) == 1


@pytest.mark.parametrize("size", [3, len(LARGE)])
def test_a_broken_write_is_never_seen_and_leaves_nothing(storage, size):
    class Broken(BytesIO):
        def read(self, size):
            assert read(storage, "jobs/a/b") == b"old"
            return super().read(size) or 1 / 0

    storage.write("jobs/a/b", BytesIO(b"old"))
    with pytest.raises(ZeroDivisionError):
        storage.write("jobs/a/b", Broken(LARGE[:size]))
    assert read(storage, "jobs/a/b") == b"old"
    assert remains(storage) == ["jobs/a/b"]


def test_remove_takes_what_a_killed_writer_left(storage, url):
    script = """
import io, os, sys
from unmingle.jobs.storage import open_storage
class Fatal(io.BytesIO):
    def read(self, size):
        return super().read(size) or os._exit(9)
open_storage(os.environ["URL"]).write("jobs/a/b", Fatal(bytes(2**25)))
"""
    writer = subprocess.run([sys.executable, "-c", script], env=os.environ | {"URL": url})
    assert writer.returncode == 9
    with pytest.raises(FileNotFoundError):
        storage.size("jobs/a/b")
    assert remains(storage)
    storage.remove("jobs/a")
    assert remains(storage) == []


@pytest.mark.parametrize("size", [1, len(LARGE)])
def test_an_absent_s3_server_is_an_error_without_the_secret(size):
    storage = open_storage(f"s3://key:hunter2@bucket?endpoint=http://127.0.0.1:{free_port()}")
    with pytest.raises(OSError, match="error sending request") as caught:
        storage.write("a", BytesIO(LARGE[:size]))
    assert caught.value.errno == errno.EIO
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("status", "code"), [(507, "Other"), (403, "QuotaExceeded")])
def test_a_full_bucket_is_recognised(status, code):
    class Full(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f"<Error><Code>{code}</Code></Error>".encode())

        do_GET = do_PUT

    with HTTPServer(("127.0.0.1", 0), Full) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        storage = open_storage(f"s3://k:s@bucket?endpoint=http://127.0.0.1:{server.server_port}")
        try:
            with pytest.raises(OSError, match=code) as caught:
                storage.write("a", BytesIO(b"x"))
        finally:
            server.shutdown()
    assert is_full(caught.value)


def test_a_wrong_secret_is_refused(seaweedfs):
    storage = open_storage(seaweedfs.url.replace(seaweedfs.secret_key, "wrong"))
    with pytest.raises(OSError, match="SignatureDoesNotMatch"):
        storage.write("a", BytesIO(b"x"))


def test_an_s3_url_is_percent_decoded():
    bucket = Bucket.from_url("s3://key:a%2Fb+c@audio/one/two/?region=eu-west-1")
    assert bucket == Bucket("audio", "one/two", None, "eu-west-1", "key", "a/b+c")


@pytest.mark.parametrize(
    "url", ["s3://bucket", "s3://k:hunter2/x@b", "s3://k:hunter2@b?endpont=x", "s3://k:[hunter2@b"]
)
def test_a_bad_s3_url_is_refused_without_its_secret(url):
    with pytest.raises(UnmingleError, match="UNMINGLE_STORAGE_URL") as caught:
        open_storage(url)
    assert "hunter2" not in caught.value.detail
