"""The service on a real disk of 6 MiB, filled by its own jobs and by another program."""

import secrets
import shutil
import threading
import time
from contextlib import contextmanager

import pytest

from tests.acceptance.processes import Installation
from tests.app.http.clients import connect, problem, status_of, upload_head
from tests.app.http.conftest import client, serve
from tests.disks import MIB, mounts, small_disk
from tests.jobs.samples import post, publish, settings_in, speech, stored, submit, with_settings
from unmingle.base.errors import UnmingleError
from unmingle.jobs import intake, sweeper
from unmingle.jobs.backend import open_backend
from unmingle.jobs.ballast import refill_ballast
from unmingle.jobs.record import upload_key
from unmingle_worker import attempt
from unmingle_worker.attempt import run_next

__all__ = ["client", "serve"]

CLIP = speech(0.5)


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", 6 * MIB, inodes=500) as disk:
        yield disk


@pytest.fixture
def start(disk):
    return lambda **settings: open_backend(settings_in(disk.folder / "data", **settings))


@pytest.fixture
def backend(start):
    with start() as backend:
        yield backend


def work(backend):
    while run_next(backend, threading.Event()):
        pass


def statuses(backend):
    return [job.status for job in reversed(backend.store.newest("local", 100))]


def ballast_bytes(disk):
    return sum(path.stat().st_size for path in disk.folder.glob("data/*-ballast/*"))


def ended_jobs(backend, count):
    jobs = []
    for _ in range(count):
        jobs.append(submit(backend, CLIP))
        publish(backend, backend.leases.claim())
    return jobs


@mounts
@pytest.mark.parametrize("sources", [3, "auto"])
def test_uploads_are_refused_while_every_accepted_job_still_fits(tmp_path, serve, sources):
    with (
        small_disk(tmp_path / "disk", 12 * MIB) as disk,
        open_backend(settings_in(disk.folder)) as backend,
    ):
        client = serve(backend)
        while (reply := post(client, CLIP, sources=sources)).is_success:
            pass
        assert problem(reply) == (507, "storage_full")
        assert "disk" in client.get("/readyz").json()["detail"]
        accepted = len(statuses(backend))
        assert len(stored(backend)) == accepted > 1
        work(backend)
        assert statuses(backend) == accepted * ["succeeded"]
        assert backend.store.queue_stats().attempts == accepted

        for job in backend.store.newest("local", 100):
            assert client.delete(f"/v1/separations/{job.id}").status_code == 204
        assert "disk" not in client.get("/readyz").json()["detail"]
        assert post(client, CLIP).is_success


@mounts
def test_an_upload_that_cannot_fit_is_refused_by_its_length(client):
    with connect(client, upload_head(4 * MIB)) as connection:
        assert status_of(connection) == 507


@mounts
def test_an_upload_of_unknown_length_is_refused_before_it_fills_the_disk(client, disk):
    least_free = []

    def body():
        yield b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
        for _ in range(8 * 16):
            yield bytes(MIB // 16)
            time.sleep(0.005)
            least_free.append(disk.free)

    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    reply = client.post("/v1/separations", content=body(), headers=headers)
    assert problem(reply) == (507, "storage_full")
    assert 0 < min(least_free) < MIB


@mounts
def test_a_repeated_request_finds_its_job_though_no_new_one_fits(backend, client, disk):
    first = post(client, CLIP, headers={"Idempotency-Key": "k"})
    disk.fill(leave=MIB // 2)
    assert problem(post(client, CLIP)) == (507, "storage_full")
    assert post(client, CLIP, headers={"Idempotency-Key": "k"}).json()["id"] == first.json()["id"]


@mounts
def test_cancel_and_delete_work_however_often_the_disk_fills(backend, client, disk):
    ended, waiting = ended_jobs(backend, 20), submit(backend, CLIP)
    disk.fill()
    assert client.post(f"/v1/separations/{waiting.id}/cancel").json()["status"] == "canceled"
    for job in [waiting, *ended]:
        disk.fill()
        assert problem(post(client, CLIP)) == (507, "storage_full")
        assert client.delete(f"/v1/separations/{job.id}").status_code == 204
        assert disk.free > 0
        disk.fill()
        sweeper.remove_dead_files(backend)
    assert (statuses(backend), stored(backend)) == ([], set())


@mounts
@pytest.mark.parametrize("fill", ["fill", "use_up_inodes"])
def test_it_starts_and_deletes_on_a_full_disk(start, disk, fill):
    with start() as backend:
        jobs = ended_jobs(backend, 20)
    for job in jobs:
        getattr(disk, fill)()
        with start() as backend:
            getattr(disk, fill)()
            with pytest.raises(UnmingleError, match="no room"):
                backend.check_disk()
            intake.erase(backend, job.owner, job.id)
            assert upload_key(job.id, "audio", 0) not in stored(backend)
            sweeper.remove_dead_files(backend)
    assert ballast_bytes(disk) == 6 * MIB / 8


@mounts
def test_serve_starts_on_a_full_disk_and_a_browser_can_sign_in_to_delete(tmp_path, start, disk):
    with start() as backend:
        (job,) = ended_jobs(backend, 1)
    disk.fill()
    secret = secrets.token_hex(32)
    with Installation(tmp_path, data_dir=disk.folder / "data", api_keys=f"local:{secret}") as api:
        api.start_api()
        disk.fill()
        assert "disk" in api.client.get("/readyz").json()["detail"]
        api.client.post("/v1/session", headers={"Authorization": f"Bearer {secret}"})
        assert api.client.delete(f"/v1/separations/{job.id}").status_code == 204
    assert stored(backend) == set()


@mounts
def test_retention_frees_a_full_disk(backend, disk):
    ended_jobs(backend, 20)
    disk.fill()
    sweeper.delete_old_jobs(backend, 0)
    assert (statuses(backend), stored(backend)) == ([], set())
    assert disk.free >= 19 * len(CLIP)


@mounts
def test_with_the_ballast_gone_a_delete_makes_room_from_the_job_itself(backend, disk):
    first, second, third = ended_jobs(backend, 3)
    intake.erase(backend, first.owner, first.id)
    shutil.rmtree(disk.folder / "data/jobs.sqlite-ballast")
    disk.fill()
    with pytest.raises(UnmingleError):
        intake.erase(backend, "a stranger", third.id)
    intake.erase(backend, second.owner, second.id)
    assert stored(backend) == {upload_key(third.id, "audio", 0)}
    assert statuses(backend) == ["succeeded"]

    disk.unfill()
    refill_ballast(backend.engine)
    assert ballast_bytes(disk) == 6 * MIB / 8


@mounts
def test_a_lease_is_kept_on_a_full_disk(backend, disk):
    submit(backend, CLIP)
    job = backend.leases.claim()
    for step in range(300):
        disk.fill()
        assert backend.leases.renew(job, "fitting", step / 300)
    assert publish(backend, job)


@contextmanager
def filling_at(stage, disk):
    """Another program takes the disk when an attempt reaches a stage, and whatever that frees."""
    report, discard = attempt._Attempt._progress, attempt._Attempt._discard

    def progress(self, reached, fraction):
        if reached == stage:
            disk.fill()
        report(self, reached, fraction)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempt._Attempt, "_progress", progress)
        patch.setattr(attempt._Attempt, "_discard", lambda self: (discard(self), disk.fill()))
        yield


@mounts
@pytest.mark.parametrize("format_", ["wav", "flac"])
def test_a_job_waits_out_a_disk_that_fills_at_any_stage(backend, client, disk, format_):
    backend = with_settings(backend, max_attempts=1)
    post(client, CLIP, format=format_)
    stages = ["decoding", "writing", "previewing", *["encoding"] * (format_ == "flac"), "storing"]
    for stage in stages:
        with filling_at(stage, disk):
            work(backend)
        assert statuses(backend) == ["queued"]
        disk.unfill()
    work(backend)
    (job,) = backend.store.newest("local", 1)
    assert (job.status, job.attempt) == ("succeeded", len(stages) + 1)
    assert stored(backend) == {upload_key(job.id, "audio", 0), *map(job.result_key, job.results)}


@mounts
def test_a_job_that_fits_passes_one_that_waits(backend, disk):
    submit(backend, speech(1.7), sources=4)
    running = backend.leases.claim()
    submit(backend, CLIP, sources=2)
    backend.leases.release(running)
    disk.fill(leave=5 * MIB // 4)
    work(backend)
    assert statuses(backend) == ["queued", "succeeded"]


@mounts
def test_a_job_that_has_waited_too_long_fails(backend, disk):
    job = submit(backend, CLIP)
    disk.fill()
    work(with_settings(backend, disk_wait_seconds=0))
    assert backend.store.get(job.owner, job.id).error.code == "storage_full"


@mounts
def test_a_job_larger_than_a_workers_disk_fails(tmp_path, start, remote_urls):
    with open_backend(settings_in(tmp_path / "api", **remote_urls)) as api:
        job = submit(api, speech(60), sources=2)
    with start(**remote_urls) as worker:
        work(worker)
        assert worker.store.get(job.owner, job.id).error.code == "storage_full"
        assert list(worker.scratch_dir.iterdir()) == []
