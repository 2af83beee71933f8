"""The database and the storage of one installation, opened together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import DatabaseError

from unmingle.errors import UnmingleError
from unmingle.jobs import database
from unmingle.jobs.allowance import Allowance
from unmingle.jobs.leases import Leases
from unmingle.jobs.settings import Settings
from unmingle.jobs.storage import Storage, open_storage
from unmingle.jobs.store import JobStore
from unmingle.jobs.tables import instance, jobs
from unmingle.jobs.uploads import Uploads

INSTANCE_KEY = "instance"


@dataclass(frozen=True)
class Backend:
    settings: Settings
    engine: sa.Engine
    storage: Storage
    scratch_dir: Path
    """This host's folder for uploads in transit and for the work of running attempts."""

    @property
    def store(self) -> JobStore:
        return JobStore(self.engine)

    @property
    def leases(self) -> Leases:
        settings = self.settings
        return Leases(self.engine, settings.lease_seconds, settings.max_attempts, self._allowance)

    @property
    def uploads(self) -> Uploads:
        return Uploads(self.engine, self.settings.lease_seconds, self._allowance)

    @property
    def _allowance(self) -> Allowance:
        return Allowance(self.settings.max_waiting_jobs, self.settings.max_stored_bytes)

    def scratch_folder(self, job_id: str, attempt: int) -> Path:
        """Where an attempt works, if it runs on this host."""
        return self.scratch_dir / f"{job_id}.{attempt}"

    def check_database(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(instance.select()).one()

    def check_storage(self) -> None:
        self.storage.size(INSTANCE_KEY)


@contextmanager
def open_backend(settings: Settings) -> Iterator[Backend]:
    """Create or migrate what is missing. Raises UnmingleError if the parts can't be used."""
    home = settings.data_dir.absolute()
    default_database = sa.URL.create("sqlite", database=str(home / "jobs.sqlite"))
    engine = database.connect(settings.database_url or default_database)
    try:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            storage = open_storage(settings.storage_url or (home / "storage").as_uri())
            database.migrate(engine)
            # Named for the installation, so that no sweeper takes another's work for dead.
            scratch_dir = home / f"scratch-{_pair(engine, storage)}"
            scratch_dir.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise UnmingleError("unavailable", f"Can't keep files: {error}") from error
        except DatabaseError as error:
            raise UnmingleError("unavailable", f"Can't use the database: {error.orig}") from error
        yield Backend(settings, engine, storage, scratch_dir)
    finally:
        engine.dispose()


def _pair(engine: sa.Engine, storage: Storage) -> str:
    """The instance id. New storage takes a new database's; any other mismatch is refused."""
    with engine.connect() as connection:
        ours: str = connection.execute(instance.select()).one().id
        has_jobs = connection.scalar(sa.select(jobs.c.number).limit(1)) is not None
    if not has_jobs and _stored_id(storage) is None:
        storage.create(INSTANCE_KEY, ours.encode())
    if _stored_id(storage) != ours:
        raise UnmingleError(
            "instance_mismatch",
            "The database and the storage belong to different installations. Check "
            "UNMINGLE_DATA_DIR, UNMINGLE_DATABASE_URL and UNMINGLE_STORAGE_URL.",
        )
    return ours


def _stored_id(storage: Storage) -> str | None:
    try:
        with storage.open(INSTANCE_KEY) as stream:
            return stream.read().decode()
    except FileNotFoundError:
        return None
