import os
import socket

import numpy as np
import pytest
from botocore.retries.standard import ExponentialBackoff

from tests.proxy import proxying
from tests.servers import HOST, MinIO, MissingProgram, Postgres, Redis, SeaweedFS


@pytest.fixture(scope="session", autouse=True)
def _no_cloud():
    """No test finds the developer's AWS keys, a cloud's metadata service or Amazon's endpoints."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        deaf.bind((HOST, 0))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{deaf.getsockname()[1]}")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def installed(kind, *arguments):
    """A server for a `with` block. The test is skipped if the program is missing."""
    try:
        return kind(*arguments)
    except MissingProgram as missing:
        pytest.skip(str(missing))


def running(kind):
    with installed(kind) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from running(Postgres)


@pytest.fixture(scope="session")
def seaweedfs():
    yield from running(SeaweedFS)


@pytest.fixture(scope="session")
def minio():
    yield from running(MinIO)


@pytest.fixture
def proxy(minio, monkeypatch):
    """It stands before MinIO. The client doesn't pause between its tries."""
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    with proxying(minio) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def redis():
    yield from running(Redis)
