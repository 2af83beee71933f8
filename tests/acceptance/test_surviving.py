import os
import signal
import subprocess

from tests.acceptance.processes import UNMINGLE, environment, until
from tests.jobs.samples import post, speech

WAIT = {"prefer": "wait=60"}


def running_job(service, seconds=60):
    """A job that has just started, and the id of the process that runs it."""
    job_id = post(service.client, speech(seconds)).json()["id"]
    (started,) = service.runner.logged("attempt_started", job_id=job_id, attempt=1)
    return job_id, started["pid"]


def test_a_killed_workers_job_is_finished_by_another(service):
    job_id, pid = running_job(service, 20)
    os.kill(pid, signal.SIGKILL)
    job = service.client.get(f"/v1/separations/{job_id}", headers=WAIT).json()
    assert job["status"] == "succeeded"
    started = service.runner.logged("attempt_started", job_id=job_id)
    assert [line["attempt"] for line in started] == [1, 2]
    until(lambda: not list(service.data_dir.glob(f"scratch-*/{job_id}*")), 20)


def test_delete_stops_a_running_job_and_erases_it(service):
    job_id, _ = running_job(service)
    assert service.client.delete(f"/v1/separations/{job_id}").status_code == 204
    assert post(service.client, headers=WAIT).json()["status"] == "succeeded"
    assert list(service.data_dir.glob(f"scratch-*/{job_id}*")) == []
    assert list(service.data_dir.glob(f"storage/jobs/{job_id}/*/*")) == []
    assert "Traceback" not in service.runner.log.read_text()


def test_sigterm_releases_the_job(service):
    job_id, _ = running_job(service)
    stopped = service.runner
    exit_code = stopped.stop()
    service.start_runner()
    assert exit_code == 0
    assert stopped.events("job_released", job_id=job_id)
    service.runner.logged("attempt_started", job_id=job_id, attempt=2)
    assert service.client.post(f"/v1/separations/{job_id}/cancel").json()["status"] == "canceled"


def test_a_worker_does_not_outlive_a_killed_service(embedded):
    job_id, _ = running_job(embedded)
    killed = embedded.api
    killed.popen.kill()
    until(lambda: killed.events("job_released", job_id=job_id), 20)
    embedded.start_runner()
    assert embedded.client.delete(f"/v1/separations/{job_id}").status_code == 204


def test_a_job_taken_while_redis_is_down_runs_when_it_is_back(celery):
    def health_check():
        env = environment(**celery.settings)
        return subprocess.run([UNMINGLE, "worker", "--check"], env=env).returncode

    celery.redis.stop()
    reply, readiness = post(celery.client), celery.client.get("/readyz")
    health = health_check()
    celery.start_redis()
    assert (health, health_check()) == (1, 0)
    assert reply.status_code == 202
    assert readiness.json()["detail"] == "Not ready: broker."
    job = celery.client.get(reply.headers["location"], headers=WAIT).json()
    assert job["status"] == "succeeded"


def test_a_frozen_redis_blocks_no_request(celery):
    celery.redis.popen.send_signal(signal.SIGSTOP)
    try:
        reply = post(celery.client)
    finally:
        celery.redis.popen.send_signal(signal.SIGCONT)
    job = celery.client.get(reply.headers["location"], headers=WAIT).json()
    assert job["status"] == "succeeded"


def test_a_worker_frozen_past_its_lease_loses_the_job_to_a_second(celery):
    first = celery.runner
    job_id, pid = running_job(celery)
    os.kill(pid, signal.SIGSTOP)
    try:
        celery.start_runner()
        celery.runner.logged("attempt_started", job_id=job_id, attempt=2)
    finally:
        os.kill(pid, signal.SIGCONT)
    job = celery.client.get(f"/v1/separations/{job_id}", headers=WAIT).json()
    assert first.stop() == 0
    assert job["status"] == "succeeded"
    attempts = celery.data_dir / "storage" / "jobs" / job_id / "attempts"
    assert [path.name for path in attempts.iterdir()] == ["2"]
