import subprocess
import sys

import pytest

from tests.acceptance.processes import environment, until
from tests.jobs.samples import submit, with_settings
from tests.worker import misbehaving
from unmingle_worker.watchdog import time_limit


@pytest.mark.parametrize(
    ("way", "code", "cause"),
    [
        ("native", "timed_out", "made no progress"),
        ("endless", "timed_out", "ran past its limit"),
        ("native_with_the_gil", "attempts_exhausted", "broke off"),
        ("fatal", "attempts_exhausted", "broke off"),
    ],
)
def test_a_hung_or_fatal_job_ends_its_process_and_fails_alone(backend, way, code, cause):
    bad, other = submit(backend), submit(backend)
    settings = {"stall_seconds": 1, "lease_seconds": 2, "max_attempts": 1}
    env = environment(data_dir=backend.settings.data_dir, **settings)
    command = [sys.executable, "-P", misbehaving.__file__, way]
    assert subprocess.run(command, env=env, timeout=120).returncode != 0

    leases = with_settings(backend, **settings).leases
    until(lambda: leases.recover_expired() or not leases.held(), 20)
    error = backend.store.get(bad.owner, bad.id).error
    assert error.code == code
    assert cause in error.detail
    assert backend.store.get(other.owner, other.id) == other


def test_a_four_hour_job_may_take_many_times_as_long(backend):
    job = submit(backend)
    facts = job.input.model_copy(update={"samples": 4 * 3600 * job.input.rate})
    assert time_limit(job.model_copy(update={"input": facts}), stall_seconds=0) > 10 * 4 * 3600
