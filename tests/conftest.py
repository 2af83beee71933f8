import pytest

from tests.servers import MissingProgram, Postgres, Redis, SeaweedFS


def running(kind):
    try:
        server = kind()
    except MissingProgram as missing:
        pytest.skip(str(missing))
    with server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from running(Postgres)


@pytest.fixture(scope="session")
def seaweedfs():
    yield from running(SeaweedFS)


@pytest.fixture(scope="session")
def redis():
    yield from running(Redis)


@pytest.fixture
def places():
    """The settings that say where `backend` keeps rows and audio. Here, in its data folder."""
    return {}


@pytest.fixture
def remote_places(postgres, seaweedfs):
    postgres.wipe()  # Much quicker than a new database.
    return {"database_url": postgres.url, "storage_url": seaweedfs.new_storage()}
