import pytest

from tests.jobs.backends import backend, remote_urls

__all__ = ["backend", "remote_urls"]


@pytest.fixture(params=["sqlite-files", "postgresql-s3"])
def urls(request):
    return {} if request.param == "sqlite-files" else request.getfixturevalue("remote_urls")
