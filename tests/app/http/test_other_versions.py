"""Rows and replies from another version of unmingle, with things that this one doesn't know."""

import json
import threading
from io import BytesIO

import pytest

import unmingle
from tests.acceptance.gateway import gateway_to
from tests.jobs.samples import speech, submit
from unmingle.jobs.database import change
from unmingle.jobs.tables import jobs
from unmingle_worker.attempt import run_next

JOBS = "/v1/separations"
WARNING = {"code": "new_warning", "detail": "Something new.", "channel": 2}


def alter(backend, job, **values):
    change(backend.engine, jobs.update().where(jobs.c.id == job.id).values(values))


@pytest.mark.parametrize(
    "unknown",
    [{"method": "neural"}, {"denoise": True}, {"microphone": "beam"}, {"window_ms": 4096}],
    ids=lambda options: next(iter(options)),
)
def test_a_row_with_unknown_options_opens_and_fails_at_its_first_attempt(backend, client, unknown):
    job = submit(backend)
    options = job.options.model_dump() | unknown
    alter(backend, job, options=options, input=job.input.model_dump() | {"bits": 24})
    (listed,) = client.get(JOBS).json()["items"]
    assert (listed["status"], listed["options"]) == ("queued", options)

    assert run_next(backend, threading.Event())
    error = client.get(f"{JOBS}/{job.id}").json()["error"]
    assert (error["status"], error["code"]) == (422, "invalid_option")
    assert "Another version" in error["detail"]
    assert f"{next(iter(unknown))}: " in error["detail"]
    assert backend.store.queue_stats().attempts == 1


def test_results_of_a_later_version_are_served_and_downloaded(backend, client, tmp_path):
    job = submit(backend, speech(0.5), sources=2)
    assert run_next(backend, threading.Event())
    job = backend.store.get(job.owner, job.id)
    later = client.get(f"{JOBS}/{job.id}/metrics").json() | {"voices": {"weights": 2}}
    later["options"] |= {"method": "neural", "denoise": True}
    later["warnings"].append(WARNING)
    later["timings"]["denoising"] = 1.5
    later["sources"][0] |= {"kind": "music", "estimated_sdr": 9.5}
    backend.storage.write(job.result_key("metrics.json"), BytesIO(json.dumps(later).encode()))
    backend.storage.write(job.result_key("new.txt"), BytesIO(b"new"))
    alter(
        backend,
        job,
        options=later["options"],
        warnings=[WARNING],
        results=[*job.results, "new.txt"],
    )

    with unmingle.Client(str(client.base_url)) as ours:
        assert [each.code for each in ours.wait(job.id).warnings] == ["new_warning"]
        metrics = ours.download(job.id, tmp_path / "out")
    assert metrics.options.model_dump() == later["options"]
    assert (metrics.warnings[-1].code, metrics.timings["denoising"]) == ("new_warning", 1.5)
    assert json.loads((tmp_path / "out/metrics.json").read_text()) == later
    assert (tmp_path / "out/source_2.wav").exists()


def test_the_client_follows_a_later_servers_job(backend, client):
    job = client.get(f"{JOBS}/{submit(backend).id}").json()
    job |= {"background": {"url": "/b"}, "warnings": [WARNING], "queue_position": None}
    job["options"] |= {"method": "neural", "denoise": True}
    job["progress"] |= {"stage": "denoising", "fraction": 0.5, "completed": 3}
    error = {"status": 500, "code": "new_fault", "detail": "It failed.", "retry": True}
    states = [job | {"status": "running"}, job | {"status": "failed", "error": error}]
    reports = []
    with gateway_to(client) as gateway, unmingle.Client(gateway.url) as ours:
        gateway.faults += [(200, {}, json.dumps(state).encode()) for state in states]
        with pytest.raises(unmingle.ServiceError) as caught:
            ours.wait(job["id"], progress=lambda *report: reports.append(report))
    assert (reports, caught.value.code) == ([("denoising", 0.5)], "new_fault")
