import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tests.jobs import samples
from tests.jobs.samples import publish, speech, stored, with_settings
from unmingle.base.errors import UnmingleError
from unmingle.jobs import intake, quota, sweeper
from unmingle.jobs.record import upload_key
from unmingle.jobs.uploads import Uploads
from unmingle.separation.cost import JobCost

CLIP = speech()
"""Made once, since a float WAV carries the time at which it was written."""


def submit(backend, content=CLIP, **request):
    return samples.submit(backend, content, **request)


def stored_bytes(backend, owner):
    with backend.engine.connect() as connection:
        return quota.stored_bytes(connection, owner)


class Killed(BaseException):
    """Passes every handler, as SIGKILL does."""


def outcome(action, *arguments, **keywords):
    """The job's id, or the code of the refusal."""
    try:
        return action(*arguments, **keywords).id
    except UnmingleError as error:
        return error.code


def at_once(count, action):
    barrier = threading.Barrier(count)

    def run(_):
        barrier.wait()
        return outcome(action)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_a_key_names_one_request_of_one_owner(backend):
    job = submit(backend, key="k")
    assert submit(backend, key="k") == job
    assert outcome(submit, backend, speech(2), key="k") == "idempotency_key_reused"
    assert outcome(submit, backend, key="k", sources=2) == "idempotency_key_reused"
    assert submit(backend, owner="ada", key="k").id != job.id
    intake.erase(backend, job.owner, job.id)
    assert submit(backend, key="k").id != job.id


def test_requests_at_once_with_one_key_make_one_job(backend):
    (job_id,) = set(at_once(6, lambda: submit(backend, key="k")))
    assert stored(backend) == {upload_key(job_id, "audio", 0)}


@pytest.mark.parametrize("step", ["write", "enqueue"])
def test_a_retry_after_the_api_was_killed_makes_one_job(backend, monkeypatch, step):
    with monkeypatch.context() as patch:
        patch.setattr(
            Uploads if step == "enqueue" else type(backend.storage), step, raising(Killed)
        )
        with pytest.raises(Killed):
            submit(with_settings(backend, lease_seconds=0.3), key="k")
    job = submit(backend, key="k")
    sweeper.remove_dead_files(backend)
    assert backend.store.newest(job.owner, 10) == [job]
    assert stored(backend) == {upload_key(job.id, "audio", 0)}


def test_rivals_never_overshoot_the_waiting_limit(backend):
    backend = with_settings(backend, max_waiting_jobs=3)
    first = submit(backend, key="k")
    assert at_once(8, lambda: submit(backend)).count("too_many_jobs") == 6
    intake.check_room(backend, first.owner, "k")
    assert submit(backend, key="k") == first
    assert submit(backend, owner="ada").status == "queued"


def test_rivals_never_overshoot_the_stored_bytes(backend):
    first = submit(backend)
    each = stored_bytes(backend, first.owner)
    assert each == len(CLIP) + JobCost.of(first.options, first.input).output_bytes
    backend = with_settings(backend, max_stored_bytes=3 * each)
    assert at_once(8, lambda: submit(backend)).count("too_much_stored") == 6

    job = backend.leases.claim()
    with pytest.raises(UnmingleError, match="doesn't fit"):
        backend.leases.reserve_results(job, each)
    assert backend.leases.reserve_results(job, 10)
    publish(backend, job)
    assert stored_bytes(backend, job.owner) == 2 * each + len(CLIP) + 10
    intake.erase(backend, job.owner, job.id)
    assert stored_bytes(backend, job.owner) == 2 * each


@pytest.mark.parametrize(
    ("number", "code"), [(errno.ENOSPC, "storage_full"), (errno.EIO, "unavailable")]
)
def test_a_failed_upload_names_its_cause_and_leaves_nothing(backend, monkeypatch, number, code):
    write = type(backend.storage).write
    fail = raising(OSError(number, "Failed"))
    with monkeypatch.context() as patch:
        patch.setattr(type(backend.storage), "write", lambda *args: fail(write(*args)))
        assert outcome(submit, backend, key="k") == code
    sweeper.remove_dead_files(backend)
    assert (stored(backend), stored_bytes(backend, "local")) == (set(), 0)
    assert submit(backend, key="k").status == "queued"


@pytest.mark.parametrize("urls", [{}])
def test_a_full_database_is_a_full_disk(backend):
    backend.engine.dispose()
    sa.event.listen(backend.engine, "connect", lambda db, _: db.execute("PRAGMA max_page_count=1"))
    assert "storage_full" in [outcome(submit, backend) for _ in range(20)]
