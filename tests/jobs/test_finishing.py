from dataclasses import replace

import pytest

from tests.jobs.samples import publish, submit
from unmingle.jobs import finishing
from unmingle.jobs.record import FINAL, Failure
from unmingle.jobs.tables import jobs
from unmingle.schema.job import Status


def last_attempt(backend):
    return replace(backend.leases, max_attempts=1)


ENDINGS = {
    "publish": (publish, "succeeded"),
    "fail": (lambda backend, job: backend.leases.fail(job, Failure(code="x", detail="")), "failed"),
    "abort": (lambda backend, job: last_attempt(backend).abort(job), "failed"),
    "expire": (lambda backend, _: last_attempt(backend).recover_expired(), "failed"),
    "cancel": (lambda backend, job: backend.store.cancel(job.owner, job.id), "canceled"),
}


@pytest.mark.parametrize(("end", "status"), ENDINGS.values(), ids=ENDINGS)
def test_a_job_ends_together_with_what_finish_does_or_not_at_all(backend, monkeypatch, end, status):
    submit(backend)
    job = replace(backend.leases, seconds=0).claim()
    with monkeypatch.context() as patch:
        patch.setattr(finishing, "add_to_totals", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            end(backend, job)
    assert backend.store.get(job.owner, job.id) == job

    for _ in range(2):
        end(backend, job)
    ended = backend.store.get(job.owner, job.id)
    assert (ended.status, ended.finished_at is not None) == (status, True)
    assert backend.store.queue_stats().outcomes == {each: each == status for each in FINAL}


def test_finish_returns_only_the_jobs_that_it_ended(backend):
    canceled, queued, deleted = (submit(backend) for _ in range(3))
    backend.store.cancel(canceled.owner, canceled.id)
    backend.store.mark_deleted(deleted.owner, deleted.id)
    with backend.engine.begin() as connection:
        owned = jobs.c.owner == queued.owner
        assert finishing.finish(connection, owned, Status.FAILED) == [queued.id]
