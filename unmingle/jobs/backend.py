"""The database and the storage of one installation, opened together."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import DatabaseError, SQLAlchemyError

from unmingle.base.errors import UnmingleError
from unmingle.jobs import database, erasure, sqlite
from unmingle.jobs.ballast import refill_ballast, with_ballast
from unmingle.jobs.disk import Disk
from unmingle.jobs.faults import out_of_space
from unmingle.jobs.leases import Leases
from unmingle.jobs.outbound.policy import Policy
from unmingle.jobs.outbound.sending import Sender
from unmingle.jobs.permissions import make_folder, restrict, restrict_unless_shared
from unmingle.jobs.quota import Quota
from unmingle.jobs.receipts import RECEIPTS_PREFIX
from unmingle.jobs.record import JOBS_PREFIX
from unmingle.jobs.settings import Settings
from unmingle.jobs.storage import FileStorage, Storage, open_storage
from unmingle.jobs.store import JobStore
from unmingle.jobs.tables import instance, jobs
from unmingle.jobs.uploads import Uploads
from unmingle.jobs.webhooks.signing import Signer

INSTANCE_KEY = "instance"

_IN_STORAGE = INSTANCE_KEY, JOBS_PREFIX, RECEIPTS_PREFIX
_IN_DATA_DIR = "jobs.sqlite*", "storage", "scratch-*"


@dataclass(frozen=True)
class Backend:
    settings: Settings
    engine: sa.Engine
    storage: Storage
    scratch_dir: Path
    """This host's folder for uploads in transit and for the work of running attempts."""
    sender: Sender
    signer: Signer

    @property
    def store(self) -> JobStore:
        return JobStore(self.engine)

    @property
    def leases(self) -> Leases:
        seconds, attempts = self.settings.lease_seconds, self.settings.max_attempts
        return Leases(self.engine, seconds, attempts, self._quota, self.disk)

    @property
    def uploads(self) -> Uploads:
        return Uploads(self.engine, self.settings.lease_seconds, self._quota, self.disk)

    @property
    def disk(self) -> Disk:
        settings, engine = self.settings, self.engine
        storage_dir = self.storage.root if isinstance(self.storage, FileStorage) else None
        database_dir = sqlite.beside(engine).parent if sqlite.is_sqlite(engine) else None
        # With a broker and a bucket, the workers that will run an upload may be anywhere.
        workers = settings.workers if storage_dir or not settings.broker_url else 0
        return Disk(
            self.scratch_dir, storage_dir, database_dir, workers, settings.disk_wait_seconds
        )

    @property
    def _quota(self) -> Quota:
        return Quota(self.settings.max_waiting_jobs, self.settings.max_stored_bytes)

    def scratch_folder(self, job_id: str, attempt: int) -> Path:
        """Where an attempt works, if it runs on this host."""
        return self.scratch_dir / f"{job_id}.{attempt}"

    def check_database(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(instance.select()).one()

    def check_storage(self) -> None:
        self.storage.size(INSTANCE_KEY)

    def check_disk(self) -> None:
        """An outage of the database is for `check_database` to report."""
        self.disk.check_free()
        with suppress(SQLAlchemyError), self.engine.connect() as connection:
            self.disk.check_ready(connection)


@contextmanager
def open_backend(settings: Settings) -> Iterator[Backend]:
    """Create or migrate what is missing. Raises UnmingleError if the parts can't be used."""
    home = settings.data_dir.absolute()
    default_database = sa.URL.create("sqlite", database=str(home / "jobs.sqlite"))
    engine = database.connect(settings.database_url or default_database)
    try:
        backend = _open(settings, engine, home)
    except BaseException:
        engine.dispose()
        raise
    try:
        yield backend
    finally:
        engine.dispose()
        with suppress(OSError):  # Closing frees SQLite's log, which may have drawn on the ballast.
            refill_ballast(engine)


def _open(settings: Settings, engine: sa.Engine, home: Path) -> Backend:
    sender, signer = Sender(Policy.parse(settings.outbound_allow)), Signer(settings.webhook_secrets)
    try:
        make_folder(home)
        storage = open_storage(settings.storage_url or (home / "storage").as_uri())
        if sqlite.is_sqlite(engine):
            sqlite.create(engine)
        scratch_dir = with_ballast(engine, lambda: _prepare(engine, storage, home))
        _make_private(engine, storage, scratch_dir)
        if sqlite.is_sqlite(engine):
            refill_ballast(engine)
            erasure.scrub_once(engine)
            sqlite.use_log(engine)
    except (OSError, DatabaseError) as error:
        raise _unavailable(error) from error
    return Backend(settings, engine, storage, scratch_dir, sender, signer)


def _prepare(engine: sa.Engine, storage: Storage, home: Path) -> Path:
    """Returns the scratch folder."""
    database.migrate(engine)
    # Named for the installation, so that no sweeper takes another's work for dead.
    scratch_dir = home / f"scratch-{_pair(engine, storage)}"
    make_folder(scratch_dir)
    return scratch_dir


def _make_private(engine: sa.Engine, storage: Storage, scratch_dir: Path) -> None:
    """For files that were restored, or that 0.1.0 left. By now they are known to be ours."""
    restrict_unless_shared(scratch_dir.parent, _IN_DATA_DIR)
    restrict(scratch_dir)
    if sqlite.is_sqlite(engine):
        sqlite.restrict_files(engine)
    if isinstance(storage, FileStorage):
        restrict_unless_shared(storage.root, _IN_STORAGE)
        for name in _IN_STORAGE:
            restrict(storage.root / name)


def _unavailable(error: OSError | DatabaseError) -> UnmingleError:
    if isinstance(error, OSError):
        detail = f"Can't keep files: {error}."
    else:
        detail = f"Can't use the database: {error.orig}."
    advice = " Free a few megabytes, and start again." if out_of_space(error) else ""
    return UnmingleError("unavailable", detail + advice)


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
