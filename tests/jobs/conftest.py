import pytest

from tests.jobs.samples import settings_in
from unmingle.jobs.backend import open_backend


@pytest.fixture
def backend(tmp_path):
    with open_backend(settings_in(tmp_path)) as backend:
        yield backend
