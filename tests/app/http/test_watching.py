import json
import threading

from prometheus_client.parser import text_string_to_metric_families

from tests.jobs.samples import post
from unmingle_app.http import events
from unmingle_worker.attempt import run_next


def data(reply):
    return (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))


def test_events_start_with_the_current_state_and_end_with_the_job(client, backend):
    _, job = (post(client).headers["location"] for _ in range(2))
    assert client.get(job).json()["queue_position"] == 2
    with client.stream("GET", f"{job}/events") as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        states = data(reply)
        assert next(states) == client.get(job).json()
        run_next(backend, threading.Event())
        assert next(states)["queue_position"] == 1
        run_next(backend, threading.Event())
        *_, last = states
    assert (last["status"], last["queue_position"]) == ("succeeded", None)
    assert list(data(client.get(f"{job}/events"))) == [last]


def test_a_stream_says_that_its_job_was_deleted(client):
    job = post(client).headers["location"]
    with client.stream("GET", f"{job}/events") as reply:
        client.delete(job)
        *_, last = data(reply)
    assert last["code"] == "job_not_found"


def test_a_stream_ends_in_time_even_if_its_job_does_not(client, monkeypatch):
    monkeypatch.setattr(events, "STREAM_SECONDS", 0)
    reply = client.get(post(client).headers["location"] + "/events")
    assert [state["status"] for state in data(reply)] == ["queued"]


def test_prometheus_sees_the_queue_and_the_work_but_no_owner(client, backend):
    ids = [post(client).json()["id"] for _ in range(3)]
    run_next(backend, threading.Event())
    text = client.get("/metrics").text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["unmingle_jobs_queued",] == 2
    assert samples["unmingle_oldest_queued_seconds",] > 0
    assert samples["unmingle_attempts_total",] == 1
    assert samples["unmingle_jobs_total", "succeeded"] == 1
    assert any(key[0] == "unmingle_stage_seconds_total" and samples[key] > 0 for key in samples)
    assert not any(private in text for private in [*ids, "local", "meeting"])
