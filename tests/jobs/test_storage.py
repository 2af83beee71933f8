"""What the Storage protocol promises, of files and of S3."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from unmingle.jobs.s3.storage import PART_BYTES, S3Storage
from unmingle.jobs.storage import open_storage

LARGE = random.Random(0).randbytes(2 * PART_BYTES + 12345)


@pytest.fixture(params=["files", "seaweedfs", "minio"])
def url(request, tmp_path):
    if request.param == "files":
        return tmp_path.as_uri()
    return request.getfixturevalue(request.param).new_storage()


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


@pytest.mark.parametrize("size", [5, len(LARGE)])
def test_the_rest_of_a_stream_is_written_and_it_stays_open(storage, size):
    stream = BytesIO(LARGE[:size])
    stream.seek(2)
    storage.write("jobs/a", stream)
    assert not stream.closed
    assert read(storage, "jobs/a") == LARGE[2:size]
    assert remains(storage) == ["jobs/a"]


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


def test_a_file_written_during_a_removal_goes_too(tmp_path, monkeypatch):
    def write_first(*arguments, **keywords):
        monkeypatch.undo()
        storage.write("jobs/a/late", BytesIO(b"x"))
        os.rmdir(*arguments, **keywords)

    storage = open_storage(tmp_path.as_uri())
    storage.write("jobs/a/early", BytesIO(b"x"))
    monkeypatch.setattr(os, "rmdir", write_first)
    storage.remove("jobs/a")
    assert storage.children("jobs") == []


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
            chunk = super().read(size)
            return chunk if self.tell() < len(self.getbuffer()) else 1 / 0

    storage.write("jobs/a/b", BytesIO(b"old"))
    with pytest.raises(ZeroDivisionError):
        storage.write("jobs/a/b", Broken(LARGE[:size]))
    assert read(storage, "jobs/a/b") == b"old"
    assert remains(storage) == ["jobs/a/b"]


def kill_a_writer(url, key):
    """End a process when it has sent some parts of a file."""
    script = """
import io, os, sys
from unmingle.jobs.storage import open_storage
class Fatal(io.BytesIO):
    def read(self, size):
        return super().read(size) if self.tell() < 2**25 else os._exit(9)
open_storage(os.environ["URL"]).write(sys.argv[1], Fatal(bytes(2**26)))
"""
    writer = subprocess.run([sys.executable, "-c", script, key], env=os.environ | {"URL": url})
    assert writer.returncode == 9


def test_remove_takes_what_a_killed_writer_left(storage, url):
    kill_a_writer(url, "jobs/a/b")
    with pytest.raises(FileNotFoundError):
        storage.size("jobs/a/b")
    assert remains(storage)
    storage.remove("jobs/a")
    assert remains(storage) == []
