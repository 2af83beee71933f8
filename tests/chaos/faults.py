"""What goes wrong. Each fault is given a worker that was frozen in the middle of a job."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import sqlalchemy as sa

from tests.acceptance.processes import until
from unmingle.jobs.record import UNFINISHED
from unmingle.jobs.tables import jobs


def kill_worker(rig, victim):
    """Gives the seconds until its job ran again."""
    os.kill(victim.pid, signal.SIGKILL)
    return _wait_for_another_attempt(rig, victim, rig.lease_seconds + 60)


def kill_host(rig, victim):
    rig.kill_host(victim.host)
    rig.start_host(victim.host)


def kill_api(rig, victim):
    victim.thaw()
    rig.hosts["api"].popen.kill()
    rig.hosts["api"].popen.wait()
    rig.start_host("api")


def freeze_worker(rig, victim):
    """Frozen within a transaction, it holds the others up, and is thawed before they take over."""
    try:
        _wait_for_another_attempt(rig, victim, rig.lease_seconds + 15)
    finally:
        victim.thaw()


def wipe_redis(rig, victim):
    rig.redis.kill()
    victim.thaw()
    rig.redis.start()


def restart_postgres(rig, victim):
    _crash(rig, rig.postgres, victim)


def restart_s3(rig, victim):
    _crash(rig, rig.s3, victim)


def fill_disks(rig, victim, meanwhile):
    """Another program takes every host's disk, and again whatever is freed, for over a lease."""

    def fill():
        for disk in rig.disks:
            disk.fill()

    fill()
    victim.thaw()
    with ThreadPoolExecutor(1) as user:
        asked, end = user.submit(meanwhile), time.monotonic() + rig.lease_seconds + 1
        while time.monotonic() < end or not asked.done():
            time.sleep(0.1)
            fill()
        asked.result()
    for disk in rig.disks:
        disk.unfill()


_ANYWHERE = [kill_worker, kill_host, kill_api, freeze_worker, fill_disks]
OUTAGES = [restart_postgres, restart_s3]
FAULTS = {"embedded": _ANYWHERE, "scaled": [*_ANYWHERE, wipe_redis, *OUTAGES]}


def _crash(rig, server, victim):
    """The outage is longer than a lease."""
    server.kill()
    victim.thaw()
    time.sleep(rig.lease_seconds + 1)
    server.start()


def _wait_for_another_attempt(rig, victim, seconds):
    """How long that took, up to `seconds`."""
    as_it_was = sa.select(jobs.c.id).where(
        jobs.c.id == victim.job_id, jobs.c.attempt == victim.attempt, jobs.c.status.in_(UNFINISHED)
    )

    def moved_on():
        time.sleep(0.1)
        with rig.backend.engine.connect() as connection:
            return connection.scalar(as_it_was) is None

    start = time.monotonic()
    with suppress(TimeoutError):
        until(moved_on, seconds)
    return time.monotonic() - start
