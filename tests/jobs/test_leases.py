from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.jobs.samples import submit
from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import Failure


def reread(backend, job):
    return backend.store.get(job.owner, job.id)


def lose_a_worker(backend):
    job = replace(backend.leases, seconds=0).claim()
    backend.leases.recover_expired()
    return job


def test_the_oldest_job_is_claimed_first(backend):
    ids = [submit(backend).id for _ in range(3)]
    assert [backend.leases.claim().id for _ in ids] == ids
    assert backend.leases.claim() is None


def test_rivals_never_claim_the_same_job(backend):
    ids = [submit(backend).id for _ in range(12)]
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: backend.leases.claim(), range(24)))
    assert sorted(job.id for job in claims if job) == sorted(ids)


def test_a_renewed_lease_is_left_alone(backend):
    submit(backend)
    job = replace(backend.leases, seconds=0).claim()
    assert backend.leases.renew(job, "fitting", 0.25)
    backend.leases.recover_expired()
    job = reread(backend, job)
    assert (job.status, job.stage, job.fraction) == ("running", "fitting", 0.25)


def test_a_superseded_worker_changes_nothing(backend):
    submit(backend)
    old = lose_a_worker(backend)
    new = backend.leases.claim()
    assert not backend.leases.renew(old, "fitting", 0.5)
    assert not backend.leases.fail(old, Failure(code="late", detail=""))
    assert not backend.leases.release(old)
    assert reread(backend, new) == new


def test_a_job_fails_after_three_lost_workers(backend):
    job = submit(backend)
    statuses = [reread(backend, lose_a_worker(backend)).status for _ in range(3)]
    assert statuses == ["queued", "queued", "failed"]
    assert reread(backend, job).error.code == "attempts_exhausted"


def test_a_release_uses_up_no_attempt(backend):
    submit(backend)
    for _ in range(5):
        assert backend.leases.release(backend.leases.claim())
    job = reread(backend, lose_a_worker(backend))
    assert (job.status, job.attempt) == ("queued", 6)


def test_final_states_never_change(backend):
    submit(backend)
    submit(backend)
    canceled, failed = backend.leases.claim(), backend.leases.claim()
    backend.store.cancel(canceled.owner, canceled.id)
    assert not backend.leases.release(canceled)
    assert reread(backend, canceled).status == "canceled"
    backend.leases.fail(failed, Failure(code="silent_input", detail=""))
    assert backend.store.cancel(failed.owner, failed.id).status == "failed"


def test_an_owner_reaches_no_other_owners_job(backend):
    job = submit(backend, owner="ada")
    assert backend.store.newest("bob", 10) == []
    for action in (backend.store.get, backend.store.cancel, backend.store.mark_deleted):
        with pytest.raises(UnmingleError, match="no job"):
            action("bob", job.id)
    assert reread(backend, job) == job
