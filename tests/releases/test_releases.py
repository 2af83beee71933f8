"""What each release stored opens whole. write.py made the folders beside this file."""

import json
import shutil
import threading
from io import BytesIO
from pathlib import Path

import numpy as np
import psycopg
import pytest
import soundfile

from tests.app.commands import run
from tests.app.http.conftest import serve
from tests.jobs.samples import post, settings_in, stored, submit
from tests.releases.replies import JOBS, downloads
from unmingle.jobs import sweeper, tables
from unmingle.jobs.backend import open_backend
from unmingle.jobs.database import change
from unmingle_worker.attempt import run_next

__all__ = ["serve"]

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
FIRST = Path(__file__).with_name("0.1.0")

# A request for take.flac, and what 0.1.0 stores of it in a row and in a folder of `--each`.
FIELDS = {"sources": "auto", "method": "bayes", "seed": "7", "microphone": "2"}
FIELDS |= {"window_ms": "64", "c": "1", "sweeps": "20", "aligner": "search"}
FINGERPRINT = "3ce9e988d40a138111f19aa3db0d08ef5d47246fb1e762c317694dad8166c1c4"
STORED_OPTIONS = json.loads(
    '{"aligner": "search", "c": 1.0, "format": "wav", "method": "bayes", "microphone": 2, '
    '"seed": 7, "sources": "auto", "sweeps": 20, "window_ms": 64.0}'
)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(params=["sqlite", "postgresql"])
def written(request, release):
    return release / request.param


@pytest.fixture
def replies(written):
    return json.loads((written / "replies.json").read_text())


@pytest.fixture
def backend(request, written, tmp_path):
    urls = {}
    if written.name == "postgresql":
        urls["database_url"] = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(urls["database_url"]) as connection:
            connection.execute((written / "dump.sql").read_bytes())
    data = shutil.copytree(written / "data", tmp_path / "data")
    with open_backend(settings_in(data, **urls)) as backend:
        sweeper.remove_dead_files(backend)
        yield backend


@pytest.fixture
def client(backend, serve):
    return serve(backend)


def as_then(now, then):
    """Today's reply, less the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_then(now[name], then[name]) for name in now if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def test_every_job_and_download_is_as_it_was(client, replies):
    jobs = replies["jobs"]
    assert as_then(client.get(JOBS).json()["items"], jobs) == jobs
    for job in jobs:
        assert as_then(client.get(f"{JOBS}/{job['id']}").json(), job) == job
    assert as_then(downloads(client, jobs[-1]), replies["downloads"]) == replies["downloads"]
    totals = client.get("/metrics").text
    for outcome in ("succeeded", "failed", "canceled"):
        assert f'unmingle_jobs_total{{outcome="{outcome}"}} 1.0' in totals


def test_a_repeated_request_finds_its_job(client, replies, written):
    for job_id, request in replies["requests"].items():
        folder = written / "data/storage/jobs" / job_id
        files = [
            (role, (name, (folder / role / str(position)).read_bytes()))
            for role, names in request["files"].items()
            for position, name in enumerate(names)
        ]
        headers = {"Idempotency-Key": request["key"]}
        reply = client.post(JOBS, files=files, data=request["fields"], headers=headers)
        assert reply.json()["id"] == job_id


def test_a_key_that_was_stored_with_a_methods_settings_still_matches(tmp_path, serve):
    with open_backend(settings_in(tmp_path)) as backend:
        client, audio = serve(backend), (FIRST / "cli/take.flac").read_bytes()
        job = submit(backend, key="k")
        change(backend.engine, tables.jobs.update().values(fingerprint=FINGERPRINT))
        assert (
            post(client, audio, headers={"Idempotency-Key": "k"}, **FIELDS).json()["id"] == job.id
        )
        other = post(client, audio, headers={"Idempotency-Key": "k"}, **FIELDS | {"c": "0.9"})
        assert other.json()["code"] == "idempotency_key_reused"


def test_a_folder_that_was_made_with_a_methods_settings_still_matches(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIRST / "cli", tmp_path / "cli"))
    manifest = Path("take/.unmingle.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"options": STORED_OPTIONS}))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in FIELDS.items()]
    words = "separate", "take.flac", "--each", "--out=.", "--json", *flags
    assert json.loads(run(*words).out)[0]["status"] == "skipped"
    assert json.loads(run(*words, "--c=0.9").out)[0]["error"]["code"] == "results_exist"


def test_the_waiting_job_runs(backend, client, replies, release):
    assert run_next(backend, threading.Event())
    job = client.get(f"{JOBS}/{replies['jobs'][0]['id']}").json()
    assert job["status"] == "succeeded"
    tracks = [*job["sources"], job["background"]]
    images = [soundfile.read(BytesIO(client.get(s["url"]).content))[0] for s in tracks]
    mixture, _ = soundfile.read(release / "cli/take.flac")
    assert len(images) == 3
    np.testing.assert_allclose(sum(images), mixture, atol=1e-4)


def test_every_job_can_be_deleted(backend, client, replies):
    for job in replies["jobs"]:
        assert client.delete(f"{JOBS}/{job['id']}").status_code == 204
    sweeper.remove_dead_files(backend)
    assert client.get(JOBS).json()["items"] == []
    assert (stored(backend), backend.storage.keys("receipts")) == (set(), [])


def test_a_result_folder_is_known_as_done_and_can_be_replaced(release, tmp_path, monkeypatch):
    def each(*words):
        result = run("separate", "take.flac", "--each", "--sources=2", "--out=.", "--json", *words)
        (outcome,) = json.loads(result.out)
        return outcome

    monkeypatch.chdir(shutil.copytree(release / "cli", tmp_path / "cli"))
    metrics = json.loads(Path("take/metrics.json").read_text())
    done = each()
    assert done["status"] == "skipped"
    assert as_then(done["metrics"], metrics) == metrics
    assert each("--overwrite", "--format=flac")["status"] == "separated"
    assert {path.suffix for path in Path("take").glob("source_*")} == {".flac"}
