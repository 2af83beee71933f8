"""What intake does to job rows: the hidden row that answers for files on their way to storage."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from unmingle.base.errors import UnmingleError
from unmingle.jobs import fair_queue
from unmingle.jobs.ballast import uses_ballast
from unmingle.jobs.database import change
from unmingle.jobs.disk import Disk
from unmingle.jobs.erasure import TOMBSTONE, padded
from unmingle.jobs.quota import Quota, owner_transaction
from unmingle.jobs.record import RECEIVING, Job, Role, upload_key
from unmingle.jobs.storage import Storage
from unmingle.jobs.tables import jobs, now, visible
from unmingle.pipeline.admission import Admission
from unmingle.schema.job import Metadata, Status
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost

_receiving = jobs.c.status == RECEIVING
_FORM_BYTES = 2**19
"""The most that a request has beside its files."""
_FETCH_SECONDS = 4.0
"""What the queue takes a fetch to cost. The job is queued again once its length is known."""


@dataclass(frozen=True)
class Envelope:
    """What a request has beside its files and options."""

    audio_urls: Sequence[str] | None = field(default=None, repr=False)
    webhook_url: str | None = field(default=None, repr=False)
    metadata: Metadata | None = None


@dataclass(frozen=True)
class Upload:
    """A request for a job, without its audio."""

    id: str
    owner: str
    admission: Admission | Options
    """Only the options, while the audio is yet to be fetched."""
    names: Mapping[Role, Sequence[str]]
    size: int
    idempotency_key: str | None = None
    fingerprint: str | None = None
    """Of the request, if there is a key."""
    envelope: Envelope = Envelope()
    requested: Mapping[str, object] | None = None


@dataclass(frozen=True)
class Uploads:
    engine: sa.Engine
    lease_seconds: float
    quota: Quota
    disk: Disk

    def check_room(self, owner: str, idempotency_key: str | None, size: int) -> None:
        """Refuse an upload of this size that can't become a job, unless the key already has one."""
        with self.engine.connect() as connection:
            if _with_key(connection, owner, idempotency_key) is None:
                self.quota.check_queue(connection, owner)
                self.quota.check_bytes(connection, owner, max(size - _FORM_BYTES, 1))
                self.disk.check_room(connection, size)

    def reserve(self, upload: Upload) -> str:
        """Insert a hidden row and return its id, or return the id of the row that has the key."""
        owner, envelope = upload.owner, upload.envelope
        with owner_transaction(self.engine, owner) as connection:
            if earlier := _with_key(connection, owner, upload.idempotency_key):
                if earlier.fingerprint != upload.fingerprint:
                    raise UnmingleError(
                        "idempotency_key_reused",
                        "This Idempotency-Key was used with other files or options. "
                        "Send a new key for a new job.",
                    )
                return str(earlier.id)
            self.quota.check_queue(connection, owner)
            row = jobs.insert().values(
                id=upload.id,
                owner=owner,
                status=RECEIVING,
                idempotency_key=upload.idempotency_key,
                fingerprint=upload.fingerprint,
                uploads=padded(self.engine, upload.names),
                requested=upload.requested,
                created_at=now,
                lease_until=now + self.lease_seconds,
                webhook_status="pending" if envelope.webhook_url else None,
                **asdict(envelope),
                **admitted_values(connection, self.quota, owner, upload.admission, upload.size),
            )
            connection.execute(row)
            self.disk.check_room(connection)
        return upload.id

    def renew(self, job_id: str) -> None:
        """Say that the row's files are still being stored."""
        change(self.engine, _reserved(job_id).values(lease_until=now + self.lease_seconds))

    @uses_ballast
    def enqueue(self, job_id: str) -> Job | None:
        """Queue a reserved row, now that its files are safe. None if it was abandoned."""
        with self.engine.begin() as connection:
            connection.execute(_reserved(job_id).values(status=Status.QUEUED, lease_until=None))
            return _find(connection, job_id)

    def find(self, job_id: str) -> Job | None:
        """The job, unless its row is hidden."""
        with self.engine.connect() as connection:
            return _find(connection, job_id)

    def abandon(self, job_id: str) -> None:
        """Leave a reserved row, and whatever was stored for it, to the next sweep."""
        change(self.engine, _reserved(job_id).values(**TOMBSTONE, sweep_at=now))

    def recover_overdue(self, storage: Storage) -> None:
        """Queue the rows whose uploaders went silent if all files arrived, and abandon the others.

        Such a row may come from a restored backup, taken just before its job was accepted. So only
        a missing file proves that nobody was promised the job.
        """
        overdue = jobs.select().where(_receiving, jobs.c.lease_until <= now)
        with self.engine.connect() as connection:
            rows = connection.execute(overdue).all()
        for row in rows:
            try:
                for role, names in row.uploads.items():
                    for position in range(0 if role == "audio" and row.audio_urls else len(names)):
                        storage.size(upload_key(row.id, role, position))
            except FileNotFoundError:
                self.abandon(row.id)
            else:
                self.enqueue(row.id)


def admitted_values(
    connection: sa.Connection,
    quota: Quota,
    owner: str,
    admission: Admission | Options,
    size: int,
    reserved: int = 0,
) -> dict[str, object]:
    """A row's facts, room and place in the queue. Raises UnmingleError if it is over the quota.

    `reserved` is the room that the row has already.
    """
    options, facts, warnings, seconds, most, kept = admission, None, [], _FETCH_SECONDS, 0, 0
    if isinstance(admission, Admission):
        options, facts, warnings = admission.options, admission.input, admission.warnings
        cost = JobCost.of(options, facts)
        seconds, most = cost.seconds, cost.output_bytes
        kept = most // cost.tracks if options.sources == "auto" else most
    assert isinstance(options, Options)
    quota.check_bytes(connection, owner, size + most, reserved)
    return {
        "input": facts and facts.model_dump(),
        "options": options.model_dump(),
        "warnings": [asdict(warning) for warning in warnings],
        "upload_bytes": size,
        "result_bytes": kept,
        "size_class": fair_queue.size_class(seconds),
        "virtual_finish": fair_queue.virtual_finish(connection, owner, seconds),
    }


def _reserved(job_id: str) -> sa.Update:
    return jobs.update().where(jobs.c.id == job_id, _receiving)


def _find(connection: sa.Connection, job_id: str) -> Job | None:
    query = jobs.select().where(jobs.c.id == job_id, visible)
    row = connection.execute(query).first()
    return None if row is None else Job.model_validate(row)


def _with_key(connection: sa.Connection, owner: str, key: str | None) -> sa.Row[str, str] | None:
    if key is None:
        return None
    query = sa.select(jobs.c.id, jobs.c.fingerprint)
    return connection.execute(
        query.where(jobs.c.owner == owner, jobs.c.idempotency_key == key)
    ).first()
