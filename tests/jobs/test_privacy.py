"""Other users of the host can read nothing, and nothing of a deleted job can be read."""

import os
import random
import shutil
import sqlite3
import stat
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest

from tests.jobs.samples import CountingQueue, publish, settings_in, speech, submit
from unmingle.audio.files import AudioFile
from unmingle.jobs import intake, sweeper
from unmingle.jobs.backend import open_backend
from unmingle.jobs.record import Failure
from unmingle.schema.options import Options

RELEASED = Path(__file__).parents[1] / "releases/0.1.0/sqlite/data"
CLIP = speech(0.5)


@pytest.fixture
def urls():
    return {}


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def wrong_modes(folder):
    paths = [folder, *folder.rglob("*")]
    return {p: oct(mode(p)) for p in paths if mode(p) != (0o700 if p.is_dir() else 0o600)}


@pytest.mark.parametrize("umask", [0, 0o022, 0o277])
@pytest.mark.parametrize("made_before", [True, False])
def test_files_are_600_and_folders_700(tmp_path, umask, made_before):
    data = tmp_path / "data"
    if made_before:
        data.mkdir(0o755)
    usual = os.umask(umask)
    try:
        with open_backend(settings_in(data)) as backend:
            submit(backend)
            publish(backend, backend.leases.claim())
            sweeper.remove_dead_files(backend)
            assert {"jobs.sqlite-wal", "jobs.sqlite-shm"} < {path.name for path in data.iterdir()}
            assert wrong_modes(data) == {}
    finally:
        os.umask(usual)


def test_what_the_release_left_becomes_private(tmp_path):
    data = shutil.copytree(RELEASED, tmp_path / "data")
    for path in [data, *data.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
    with open_backend(settings_in(data)):
        assert wrong_modes(data) == {}


def test_a_shared_folder_and_what_others_keep_in_it_are_left_alone(tmp_path):
    shared, theirs = tmp_path / "shared", tmp_path / "shared/notes.txt"
    (shared / "jobs").mkdir(parents=True)
    theirs.touch()
    (shared / "jobs/link").symlink_to(theirs)
    for path in (shared, shared / "jobs", theirs):
        path.chmod(0o755)
    settings = {"storage_url": shared.as_uri(), "database_url": f"sqlite:///{shared}/rows"}
    with open_backend(settings_in(shared, **settings)) as backend:
        submit(backend)
        assert set(wrong_modes(shared)) == {shared, theirs, shared / "jobs/link"}
    assert mode(shared) == mode(theirs) == 0o755


def test_an_empty_folder_like_tmp_stays_open(tmp_path):
    tmp_path.chmod(0o1777)
    with open_backend(settings_in(tmp_path)):
        assert list(wrong_modes(tmp_path)) == [tmp_path]


def on_disk(backend):
    """The bytes of the database and its log."""
    path = backend.settings.data_dir / "jobs.sqlite"
    return path.read_bytes() + Path(f"{path}-wal").read_bytes()


def named(backend, name):
    audio = [AudioFile(name, BytesIO(CLIP))]
    return intake.accept(backend, CountingQueue(), "local", audio, [], Options(sources=2))


def test_no_name_outlasts_its_delete(backend):
    """Rows of many sizes grow and go, so that SQLite moves them between pages."""
    chance, kept = random.Random(0), []
    for number in range(400):
        name = f"secret-{number:04}"
        kept.append((named(backend, name + "x" * chance.randrange(200)), name.encode()))
        if number % 8 == 7:
            while job := backend.leases.claim():
                detail = job.uploads["audio"][0] + "y" * chance.randrange(600)
                backend.leases.fail(job, Failure(code="silent", detail=detail))
    chance.shuffle(kept)
    for job, name in kept:
        assert name in on_disk(backend)
        intake.erase(backend, job.owner, job.id)
        assert name not in on_disk(backend)
        if chance.random() < 0.2:
            sweeper.remove_dead_files(backend)


def test_a_name_that_a_long_read_holds_goes_when_it_ends(backend):
    job = named(backend, "secret")
    with closing(sqlite3.connect(backend.engine.url.database)) as backup:
        backup.execute("BEGIN").execute("SELECT * FROM jobs").fetchall()
        intake.erase(backend, job.owner, job.id)
    assert b"secret" in on_disk(backend)
    sweeper.remove_dead_files(backend)
    assert b"secret" not in on_disk(backend)


def test_names_that_the_release_left_go_too(tmp_path):
    data = shutil.copytree(RELEASED, tmp_path / "data")
    with closing(sqlite3.connect(data / "jobs.sqlite")) as release, release:
        release.execute("PRAGMA secure_delete = OFF")
        release.execute("DELETE FROM jobs WHERE status = 'canceled'")
    assert b"unwanted.flac" in (data / "jobs.sqlite").read_bytes()
    with open_backend(settings_in(data)) as backend:
        (job,) = backend.store.newest("local", 1, status="failed")
        assert b"unwanted.flac" not in on_disk(backend)
        intake.erase(backend, job.owner, job.id)
        assert b"silence.flac" not in on_disk(backend)
        assert b"left.flac" in on_disk(backend)
