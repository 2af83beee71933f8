"""The fixtures that open a backend. A test overrides `urls` to choose its database and storage."""

import pytest

from tests.jobs.samples import settings_in
from unmingle.jobs.backend import open_backend


@pytest.fixture
def urls():
    """None, so that rows and audio are kept in the data folder."""
    return {}


@pytest.fixture
def remote_urls(postgres, seaweedfs):
    postgres.wipe()  # Much quicker than a new database.
    return {"database_url": postgres.url, "storage_url": seaweedfs.new_storage()}


@pytest.fixture
def backend(tmp_path, urls):
    with open_backend(settings_in(tmp_path, **urls)) as backend:
        yield backend
