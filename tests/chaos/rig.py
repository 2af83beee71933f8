"""A whole installation on loopback, whose every part can be killed and started again."""

import os
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.acceptance.processes import UNMINGLE, Process, environment
from tests.disks import MIB, small_disk
from tests.servers import HOST, Postgres, Redis, SeaweedFS, free_port
from tests.web import SECRET, web_server
from unmingle.jobs.backend import open_backend
from unmingle.jobs.settings import Settings

MODES = ["embedded", "scaled"]
WORKERS = 2


class Victim(NamedTuple):
    host: str
    pid: int
    job_id: str
    attempt: int

    def thaw(self):
        os.kill(self.pid, signal.SIGCONT)


class Rig(ExitStack):
    """Each host has a data folder of its own, so when scaled out they share no disk.

    With `room_for_jobs`, each folder is a small disk that a fault can fill.
    """

    def __init__(self, mode, folder, lease_seconds, room_for_jobs=None):
        super().__init__()
        self.mode, self.folder, self.lease_seconds = mode, folder, lease_seconds
        self.worker_hosts = ["api"] if mode == "embedded" else [f"host{n}" for n in range(WORKERS)]
        self.hosts = {}
        self.disks = []
        self._room_for_jobs = room_for_jobs
        self._port = free_port()
        self._started = 0
        self._settings = {"lease_seconds": lease_seconds}

    def start(self):
        self.site = self.enter_context(web_server())
        self._settings |= {
            "outbound_allow": self.site.address,
            "webhook_secrets": f"local:{SECRET}",
        }
        if self.mode == "scaled":
            self.redis, self.postgres, self.s3 = (
                self.enter_context(server()) for server in (Redis, Postgres, SeaweedFS)
            )
            self._settings |= {
                "broker_url": self.redis.url,
                "database_url": self.postgres.new_database(),
                "storage_url": self.s3.new_storage(),
            }
        if self._room_for_jobs:
            size = MIB * (64 + (self._room_for_jobs if self.mode == "embedded" else 0))
            for host in {"api", *self.worker_hosts}:
                self.disks.append(self.enter_context(small_disk(self.folder / host, size)))
        local = {"data_dir": self.folder / "api", "database_url": None, "storage_url": None}
        self.backend = self.enter_context(open_backend(Settings(**local | self._settings)))
        url = f"http://{HOST}:{self._port}"
        self.client = self.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        self.callback(lambda: [self.kill_host(host) for host in self.hosts])
        for host in {"api", *self.worker_hosts}:
            self.start_host(host)
        for host in self.hosts:
            self.wait_for(host)

    def wait_for(self, host):
        if host == "api":
            self.hosts[host].logged("api_listening")
        if host in self.worker_hosts:
            self.hosts[host].logged("worker_ready")

    def start_host(self, host):
        command = ["serve", "--port", str(self._port)] if host == "api" else ["worker"]
        workers = WORKERS // len(self.worker_hosts)
        env = environment(**self._settings, data_dir=self.folder / host, workers=workers, threads=1)
        self._started += 1
        log = self.folder / f"{self._started}-{host}.log"
        self.hosts[host] = Process([UNMINGLE, *command], log, env)

    def kill_host(self, host):
        """SIGKILL for a `serve` or `worker` and its children, as if the power had gone."""
        popen = self.hosts[host].popen
        popen.send_signal(signal.SIGSTOP)  # So that it starts no more of them.
        for pid in self._workers_of(host):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        popen.kill()
        popen.wait()

    def freeze_a_busy_worker(self, among):
        """SIGSTOP for a worker in the middle of one of these jobs, if there is one."""
        for job_id, attempt in sorted(self.backend.leases.held()):
            for host in self.worker_hosts if job_id in among else []:
                found = self.hosts[host].events("attempt_started", job_id=job_id, attempt=attempt)
                if found and (pid := found[0]["pid"]) in self._workers_of(host):
                    victim = Victim(host, pid, job_id, attempt)
                    os.kill(pid, signal.SIGSTOP)
                    if (job_id, attempt) in self.backend.leases.held():
                        return victim
                    victim.thaw()
        return None

    def _workers_of(self, host):
        popen, pids = self.hosts[host].popen, []
        if popen.poll() is None:
            for thread in Path(f"/proc/{popen.pid}/task").iterdir():
                with suppress(FileNotFoundError, ProcessLookupError):  # The thread has ended.
                    pids += map(int, (thread / "children").read_text().split())
        return pids
