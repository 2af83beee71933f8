import math
from uuid import uuid4

import pytest

from tests.jobs.samples import publish, submit
from unmingle.audio.files import Header
from unmingle.jobs.disk import Space
from unmingle.jobs.record import Failure
from unmingle.jobs.uploads import Upload
from unmingle.pipeline.admission import admit_headers
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost


@pytest.fixture(autouse=True)
def endless_disk(monkeypatch):
    """Hour-long jobs would otherwise wait for room on a host that has little."""
    monkeypatch.setattr(Space, "at", lambda folder: Space(math.inf, math.inf))


def queue(backend, seconds, owner="local"):
    """Queue a job of this length that has no audio."""
    header = Header("meeting.wav", 16000, 2, 16000 * seconds)
    admission = admit_headers([header], [], Options(sources=3), backend.settings.limits)
    upload = Upload(uuid4().hex, owner, admission, {"audio": [], "references": []}, size=0)
    return backend.uploads.enqueue(backend.uploads.reserve(upload))


def test_a_clip_passes_hour_long_jobs_however_far_they_have_got(backend):
    hours = [queue(backend, 3600) for _ in range(5)]
    for number, hour in enumerate(hours):
        clip = queue(backend, 10)
        assert backend.store.position(clip) == 1
        assert backend.store.position(hours[-1]) == len(hours) - number + 1
        claimed = [backend.leases.claim() for _ in range(2)]
        assert [job.id for job in claimed] == [clip.id, hour.id]
        assert backend.store.position(claimed[0]) is None


def test_a_stream_of_clips_starves_no_long_job(backend):
    long = queue(backend, 600)
    passed = 0
    while queue(backend, 10) and (job := backend.leases.claim()).id != long.id:
        passed += JobCost.of(job.options, job.input).seconds
        assert passed <= JobCost.of(long.options, long.input).seconds
    assert passed > 0


def test_one_owners_backlog_holds_up_no_other_owner(backend):
    for _ in range(10):
        queue(backend, 10, "ada")
    assert backend.store.position(queue(backend, 10, "bob")) == 2


def test_the_stats_count_each_event_once_and_forget_none(backend):
    assert backend.store.queue_stats().oldest_waiting_seconds == 0
    canceled, *_ = [submit(backend) for _ in range(5)]
    for _ in range(2):
        backend.store.cancel(canceled.owner, canceled.id)
    done, failed, _ = (backend.leases.claim() for _ in range(3))
    for _ in range(2):
        assert publish(backend, done, fitting=2.5, total=2.5)
        backend.leases.fail(failed, Failure(code="silent_input", detail=""))
    backend.store.mark_deleted(done.owner, done.id)

    stats = backend.store.queue_stats()
    assert (stats.queued, stats.running, stats.attempts) == (1, 1, 3)
    assert stats.oldest_waiting_seconds > 0
    assert stats.outcomes == {"succeeded": 1, "failed": 1, "canceled": 1}
    assert stats.stage_seconds == {"fitting": 2.5}
