import shutil

import pytest

from tests.acceptance.processes import Installation
from tests.jobs.backends import remote_urls

__all__ = ["remote_urls"]


def started(mode, tmp_path_factory):
    if mode == "celery" and not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    with Installation(tmp_path_factory.mktemp(mode), lease_seconds=4) as installation:
        yield installation.start(mode)


@pytest.fixture(scope="package")
def embedded(tmp_path_factory):
    yield from started("embedded", tmp_path_factory)


@pytest.fixture(scope="package")
def celery(tmp_path_factory):
    yield from started("celery", tmp_path_factory)


@pytest.fixture(params=["embedded", "celery"])
def service(request):
    """A running service in each mode. Tests share it, so they restart whatever they stop."""
    return request.getfixturevalue(request.param)
