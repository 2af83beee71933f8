"""A job whose bucket refuses, fills up or goes away."""

import itertools
import resource
import threading
from io import BytesIO

import pytest

from tests.conftest import installed
from tests.jobs.samples import settings_in, speech, stored, submit
from tests.jobs.test_storage import LARGE
from tests.proxy import Cut, Refusal
from tests.servers import SeaweedFS
from unmingle.base.errors import UnmingleError
from unmingle.jobs.backend import open_backend
from unmingle.jobs.intake import erase
from unmingle.jobs.record import upload_key
from unmingle_worker import attempt, outages
from unmingle_worker.attempt import run_next
from unmingle_worker.watchdog import Watchdog


@pytest.fixture
def urls(proxy):
    return {"storage_url": proxy.new_storage()}


@pytest.fixture(autouse=True)
def _short_retries(monkeypatch):
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0)
    monkeypatch.setattr(outages, "REFUSAL_SECONDS", 0.2)


@pytest.fixture
def watchdog_calls(monkeypatch):
    """What the watchdog is told."""
    told = []
    for name in ("reset", "discount_outage"):
        monkeypatch.setattr(Watchdog, name, lambda _, name=name: told.append(name))
    return told


def finished(backend, job):
    assert run_next(backend, threading.Event())
    return backend.store.get(job.owner, job.id)


def first(count, matches, verdict):
    """A rule that spoils the first few requests that match."""
    seen = itertools.count()
    return lambda request: matches(request) and next(seen) < count and verdict


def is_put(request):
    return request.command == "PUT"


def test_an_upload_is_read_with_one_get(backend, proxy):
    job = submit(backend, speech(0.5))
    assert finished(backend, job).status == "succeeded"
    assert len(proxy.sent("GET", upload_key(job.id, "audio", 0))) == 1


def test_a_cut_read_goes_on_where_it_was(backend, proxy, monkeypatch):
    def separate(audio, *_, **__):
        received.append(audio[0].stream.read())
        raise UnmingleError("enough", "")

    job, received = submit(backend), []
    backend.storage.write(upload_key(job.id, "audio", 0), BytesIO(LARGE))
    monkeypatch.setattr(attempt, "separate_files", separate)
    verdicts = iter([Cut(3 * 2**20 + 5), Cut(0)])
    proxy.rule = lambda request: "range" in request.headers and next(verdicts, None)
    finished(backend, job)
    assert received == [LARGE]
    assert proxy.sent("GET", "audio/0")[-1].headers["range"].startswith(f"bytes={3 * 2**20}-")


@pytest.mark.parametrize("methods", ["PUT", "GET", "PUT DELETE", "HEAD GET PUT DELETE"])
def test_a_lasting_refusal_fails_the_job_with_that_cause(backend, proxy, methods, caplog):
    job = submit(backend, speech(0.5))
    proxy.rule = lambda request: request.command in methods and Refusal()
    job = finished(backend, job)
    assert (job.status, job.attempt, job.error.code) == ("failed", 1, "storage_denied")
    assert not job.error.caused_by_input
    assert "AccessDenied" in caplog.text or "403" in caplog.text


def test_a_brief_refusal_is_waited_out(backend, proxy, monkeypatch):
    monkeypatch.setattr(outages, "REFUSAL_SECONDS", 60)
    job = submit(backend, speech(0.5))
    proxy.rule = first(4, is_put, Refusal())
    assert finished(backend, job).status == "succeeded"


@pytest.mark.parametrize("status", [500, 503])
def test_an_outage_of_writes_alone_does_not_count_against_the_job(
    backend, proxy, watchdog_calls, status, monkeypatch
):
    monkeypatch.setattr(outages, "REFUSAL_SECONDS", 0)
    job = submit(backend, speech(0.5))
    proxy.rule = first(18, is_put, Refusal(status, "InternalError"))
    job = finished(backend, job)
    assert (job.status, job.attempt) == ("succeeded", 1)
    assert "discount_outage" in watchdog_calls


def test_a_retry_is_no_progress(backend, proxy, watchdog_calls):
    def rule(request):
        if is_put(request) and "source_2.wav" in request.path and len(counts) < 12:
            counts.append(len(watchdog_calls))
            return Refusal(500, "InternalError")
        return None

    job, counts = submit(backend, speech(0.5)), []
    proxy.rule = rule
    assert finished(backend, job).status == "succeeded"
    assert counts == [counts[0]] * 12


def test_a_full_seaweedfs_fails_the_job_and_still_deletes(tmp_path):
    with installed(SeaweedFS) as server:
        settings = settings_in(tmp_path, storage_url=server.url)
        with open_backend(settings) as backend:
            job = submit(backend, speech(3))
        # Its writes now fail as on a full disk, which only root could make.
        resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
        with open_backend(settings) as backend:
            job = finished(backend, job)
            assert (job.status, job.attempt, job.error.code) == ("failed", 1, "storage_full")
            assert stored(backend) == {upload_key(job.id, "audio", 0)}
            with pytest.raises(UnmingleError) as caught:
                submit(backend, speech(70))  # In parts.
            assert caught.value.code == "storage_full"
            erase(backend, job.owner, job.id)
            assert stored(backend) == set()
            assert backend.storage.unfinished_uploads() == []
