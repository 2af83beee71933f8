import pytest

from tests.jobs.samples import settings_in
from unmingle.jobs.backend import open_backend


@pytest.fixture(params=["sqlite-files", "postgresql-s3"])
def places(request):
    return {} if request.param == "sqlite-files" else request.getfixturevalue("remote_places")


@pytest.fixture
def backend(tmp_path, places):
    with open_backend(settings_in(tmp_path, **places)) as backend:
        yield backend
