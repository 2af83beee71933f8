"""Real Redis, PostgreSQL, SeaweedFS and MinIO on loopback, for tests, chaos runs and benchmarks.

    with Postgres() as postgres:
        url = postgres.new_database()
        postgres.restart()

A server keeps its port and its data through restarts. Leaving the block removes both.
"""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from uuid import uuid4

import boto3
import psycopg
import redis
from botocore.config import Config

from unmingle.jobs.storage import open_storage

HOST = "127.0.0.1"
START_SECONDS = 90

_FOLDERS = [
    *(  # Where .ci/run puts these.
        Path(__file__).parents[1] / "build" / name / "bin"
        for name in ("geckodriver", "minio", "seaweedfs")
    ),
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),  # Where Debian does.
]
_taken = set()


class MissingProgram(Exception):
    pass


def program(name):
    folders = [os.environ["PATH"], *map(str, _FOLDERS)]
    if (path := shutil.which(name, path=os.pathsep.join(folders))) is None:
        raise MissingProgram(f"needs {name}")
    return path


def free_port():
    """A port below those of outgoing connections, so that it stays free through a restart."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        if port not in _taken:
            with suppress(OSError), socket.create_server((HOST, port)):
                _taken.add(port)
                return port


class Server:
    """Subclasses give `url`, `_command` and `_probe`, which raises until the server is ready."""

    name: str
    stop_signal = signal.SIGTERM

    def __init__(self, *flags):
        self.program = program(self.name)
        self.flags = flags
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"unmingle-{self.name}-"))
        self.log = self.folder / "log"
        self.popen = None
        self._options = {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def start(self):
        """Start it unless it runs, and wait until it serves."""
        if not self.running:
            with self.log.open("a") as log:
                command = [*self._command(), *self.flags]
                self.popen = subprocess.Popen(
                    command, stdout=log, stderr=log, cwd=self.folder, **self._options
                )
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self._probe()
            except Exception as error:
                if not self.running or time.monotonic() > deadline:
                    said = self.log.read_text()[-3000:]
                    raise RuntimeError(f"{self.name} did not start:\n{said}") from error
            time.sleep(0.05)

    def stop(self):
        self._end(self.stop_signal)

    def kill(self):
        """End it as a crash would."""
        self._end(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    def _end(self, number):
        if self.running:
            self.popen.send_signal(number)
            self.popen.send_signal(signal.SIGCONT)
            self.popen.wait(60)


class Redis(Server):
    """It saves nothing, so a restart wipes it."""

    name = "redis-server"

    @property
    def url(self):
        return f"redis://{HOST}:{self.port}/0"

    def wipe(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def _command(self):
        return [self.program, "--bind", HOST, "--port", str(self.port), "--save", ""]

    def _probe(self):
        with socket.create_connection((HOST, self.port)):
            pass


class TlsRedis(Redis):
    """It takes only TLS, and shows the key and certificate in this PEM file."""

    def __init__(self, pem):
        super().__init__("--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no")

    @property
    def url(self):
        return f"rediss://{HOST}:{self.port}/0"

    def _command(self):
        return [*super()._command(), "--port", "0", "--tls-port", str(self.port)]


class Postgres(Server):
    name = "postgres"
    stop_signal = signal.SIGINT  # Drops the clients, where SIGTERM would wait for them.

    def __init__(self):
        super().__init__()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self._options = {"user": "nobody", "group": 65534, "extra_groups": []}
        initdb = [program("initdb"), "--no-sync", "--auth=trust", "--username=unmingle"]
        initdb += ["--encoding=UTF8", "--locale=C", "data"]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True, **self._options)

    @property
    def url(self):
        return self._url("postgres")

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def wipe(self):
        """Empty the database at `url`."""
        with psycopg.connect(self.url) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def kill(self):
        """The immediate shutdown: every process ends at once, and the next start recovers."""
        self._end(signal.SIGQUIT)

    def _url(self, database):
        return f"postgresql://unmingle@{HOST}:{self.port}/{database}"

    def _command(self):
        # No socket file. Without fsync it still survives its own crash, though not the host's.
        return [self.program, "-D", "data", "-h", HOST, "-p", str(self.port), "-k", "", "-F"]

    def _probe(self):
        psycopg.connect(self.url, connect_timeout=5).close()


class S3Server(Server):
    """It has one bucket, `unmingle`."""

    stop_signal = signal.SIGKILL  # An orderly shutdown waits for idle connections.

    def __init__(self, *flags):
        super().__init__(*flags)
        self.access_key, self.secret_key = "unmingle", uuid4().hex
        self.endpoint = f"http://{HOST}:{self.port}"

    @property
    def url(self):
        return self._url("default")

    def new_storage(self):
        """The URL of an empty part of the bucket."""
        return self._url(uuid4().hex)

    def client(self):
        """A plain client, to see and do what unmingle's doesn't."""
        session = boto3.Session(self.access_key, self.secret_key, region_name="us-east-1")
        config = Config(retries={"total_max_attempts": 1})
        return closing(session.client("s3", endpoint_url=self.endpoint, config=config))

    def _url(self, prefix):
        keys = f"{self.access_key}:{self.secret_key}"
        return f"s3://{keys}@unmingle/{prefix}?endpoint={self.endpoint}"


class MinIO(S3Server):
    name = "minio"

    def __init__(self):
        super().__init__()
        keys = {"MINIO_ROOT_USER": self.access_key, "MINIO_ROOT_PASSWORD": self.secret_key}
        quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        self._options = {"env": os.environ | keys | quiet}

    def _command(self):
        flags = ["--address", f"{HOST}:{self.port}", "--certs-dir", "certs", "--quiet"]
        return [self.program, "server", "data", *flags]

    def _probe(self):
        with self.client() as client, suppress(client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket="unmingle")


class SeaweedFS(S3Server):
    name = "weed"

    def __init__(self, *flags):
        super().__init__(*flags)
        keys = {"AWS_ACCESS_KEY_ID": self.access_key, "AWS_SECRET_ACCESS_KEY": self.secret_key}
        self._options = {"env": os.environ | keys}
        others = ["master.port", "volume.port", "filer.port"]
        others += [f"{port}.grpc" for port in [*others, "s3.port"]]
        self._ports = {"s3.port": self.port} | {name: free_port() for name in others}

    def __exit__(self, *_):
        super().__exit__()
        for port in self._ports.values():
            for left in Path(tempfile.gettempdir()).glob(f"seaweedfs-*-{port}.sock"):
                left.unlink()

    def _command(self):
        flags = {
            **self._ports,
            "dir": self.folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.peers": "none",  # Spares the wait for an election.
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 64,
            "volume.preStopSeconds": 0,
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        return [self.program, "server", "-s3", *(f"-{n}={value}" for n, value in flags.items())]

    def _probe(self):
        with socket.create_connection((HOST, self.port)):
            pass
        for _ in range(2):  # One write may slip through before it pauses for 15 s.
            open_storage(self._url("probe")).write("file", BytesIO(b"probe"))
