"""Starting the real programs on loopback: `unmingle serve`, `unmingle worker` and Redis."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

UNMINGLE = str(Path(sys.executable).with_name("unmingle"))


def until(condition, seconds=240):
    """The condition's first true value. The default allows for compiling the kernels."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not so after {seconds} s")
        time.sleep(0.02)
    return value


def environment(**settings):
    """This process's environment with these settings, and with none that point at real data."""
    ours = {name for name in os.environ if name.startswith("UNMINGLE_")} - {"UNMINGLE_THREADS"}
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    return inherited | {f"UNMINGLE_{name.upper()}": str(value) for name, value in settings.items()}


class Process:
    def __init__(self, command, log, env=None):
        self.log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, env=env)

    def said(self, pattern):
        """Every match in the output, as soon as there is one."""
        return self._once_found(lambda: re.findall(pattern, self.log.read_text()))

    def events(self, name, **fields):
        """The lines of the log so far that have this event and these fields."""
        lines = map(json.loads, re.findall(r'^(\{"time".*\})\n', self.log.read_text(), re.M))
        return [line for line in lines if {"event": name, **fields}.items() <= line.items()]

    def logged(self, name, **fields):
        """The same, as soon as there is one."""
        return self._once_found(lambda: self.events(name, **fields))

    def _once_found(self, search):
        def found():
            running, matches = self.popen.poll() is None, search()
            assert matches or running, self.log.read_text()
            return matches

        return until(found)

    def stop(self):
        self.popen.terminate()
        try:
            return self.popen.wait(30)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            raise


class Installation(ExitStack):
    """Processes that share a data folder. All are stopped on leaving."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder = folder
        self.data_dir = folder / "data"
        # At their usual low priority, workers would starve on a machine busy with other tests.
        self.settings = {"data_dir": self.data_dir, "worker_niceness": 0, **settings}
        self.processes = []
        self.redis_port = None

    def start_redis(self):
        """Start an empty Redis, on the same port as before if there was one."""
        if self.redis_port is None:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.redis_port = probe.getsockname()[1]
            self.settings["broker_url"] = f"redis://127.0.0.1:{self.redis_port}/0"
        address = ["--bind", "127.0.0.1", "--port", str(self.redis_port)]
        self.redis = self._start("redis-server", *address, "--save", "", "--dir", self.folder)
        self.redis.said("Ready to accept connections")

    def start_api(self):
        self.api = self._start(UNMINGLE, "serve", "--port", "0")
        url = self.api.said(r"is at (\S+)")[0]
        self.client = self.enter_context(httpx.Client(base_url=url, timeout=90, trust_env=False))

    def start_runner(self):
        """Start what runs the jobs, `unmingle worker` or `unmingle serve`, and wait till warm."""
        if "broker_url" in self.settings:
            self.runner = self._start(UNMINGLE, "worker")
        else:
            self.start_api()
            self.runner = self.api
        self.runner.logged("worker_ready")

    def start(self, mode):
        if mode == "celery":
            self.start_redis()
            self.start_api()
        self.start_runner()
        return self

    def _start(self, *command):
        log = self.folder / f"{len(self.processes)}.log"
        process = Process(command, log, environment(**self.settings))
        self.processes.append(process)
        self.callback(process.stop)
        return process
