"""Taking a job in, and erasing one: the two requests that change both rows and files."""

import hashlib
import io
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from typing import TypeAlias, cast
from uuid import uuid4

from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from unmingle.audio.files import AudioFile
from unmingle.base.errors import UnmingleError
from unmingle.jobs.backend import Backend
from unmingle.jobs.erasure import purge_log
from unmingle.jobs.faults import out_of_space, translate_faults
from unmingle.jobs.periodic import run_periodically
from unmingle.jobs.queue import Queue
from unmingle.jobs.record import Job, Role, job_prefix, upload_key
from unmingle.jobs.uploads import Envelope, Upload
from unmingle.pipeline.admission import Admission, admit
from unmingle.schema.options import Options
from unmingle.separation.registry import resolve

Files: TypeAlias = Mapping[Role, Sequence[AudioFile]]

_POLL_SECONDS = 0.1
_EMPTY = Envelope()


def check_room(
    backend: Backend, owner: str, idempotency_key: str | None = None, length: int = 0
) -> None:
    """Refuse, before its `length` bytes are read, an upload that there is no room for."""
    with translate_faults():
        backend.disk.check_free(length)
        backend.uploads.check_room(owner, idempotency_key, length)


def accept(
    backend: Backend,
    queue: Queue,
    owner: str,
    audio: Sequence[AudioFile],
    references: Sequence[AudioFile],
    options: Options,
    idempotency_key: str | None = None,
    activity: AudioFile | None = None,
    envelope: Envelope = _EMPTY,
) -> Job:
    """Queue a job, or return the owner's job with this key. It survives a crash of any process."""
    _check_addresses(backend, owner, envelope)
    admission: Admission | Options = options
    if envelope.audio_urls:
        resolve(options, channels=2)  # What it refuses, it refuses for any number.
    else:
        admission = admit(audio, references, options, backend.settings.limits, activity)
    files: dict[Role, Sequence[AudioFile]] = {"audio": audio, "references": references}
    if activity:
        files["activity"] = [activity]
    names = {role: [file.name for file in each] for role, each in files.items()}
    if urls := envelope.audio_urls:  # Even the name in an address may be its secret.
        names["audio"] = [f"audio_{n}" for n in range(1, len(urls) + 1)] if urls[1:] else ["audio"]
    upload = Upload(
        id=uuid4().hex,
        owner=owner,
        admission=admission,
        envelope=envelope,
        requested=options.model_dump(exclude_defaults=True),
        names=names,
        size=sum(file.stream.seek(0, os.SEEK_END) for each in files.values() for file in each),
        idempotency_key=idempotency_key,
        fingerprint=None if idempotency_key is None else _fingerprint(files, options, envelope),
    )
    with translate_faults():
        job = _reserve_or_find(backend, upload) or _store(backend, upload.id, files)
    if job.id == upload.id:
        queue.announce()
    return job


def rerun(
    backend: Backend, queue: Queue, job: Job, options: Options, idempotency_key: str | None = None
) -> Job:
    """Queue a new job with copies of this one's files, and with its metadata."""
    absent = UnmingleError("no_audio", "This job's audio was not fetched. Send its address again.")
    if job.input is None or job.audio_urls:
        raise absent
    with translate_faults(), ExitStack() as stack:

        def files(role: Role) -> list[AudioFile]:
            names = enumerate(job.uploads.get(role, []))
            keys = ((name, upload_key(job.id, role, position)) for position, name in names)
            try:
                return [AudioFile(n, stack.enter_context(backend.storage.open(k))) for n, k in keys]
            except FileNotFoundError:  # The job ended while its audio was being stored.
                raise absent from None

        given = files("audio"), files("references"), options, idempotency_key
        activity, envelope = next(iter(files("activity")), None), Envelope(metadata=job.metadata)
        return accept(backend, queue, job.owner, *given, activity, envelope)


def erase(backend: Backend, owner: str, job_id: str) -> None:
    """Delete a job, its audio and its names. A worker that has it stops at its next renewal."""
    with translate_faults():
        try:
            backend.store.mark_deleted(owner, job_id)
        except DBAPIError as error:
            if not out_of_space(error):
                raise
            backend.store.get(owner, job_id)  # With no ballast left, only the audio can make room.
            backend.storage.remove(job_prefix(job_id))
            backend.store.mark_deleted(owner, job_id)
        backend.storage.remove(job_prefix(job_id))
        with suppress(DBAPIError):  # The job is gone, and the sweeper will purge the log.
            purge_log(backend.engine)


def _check_addresses(backend: Backend, owner: str, envelope: Envelope) -> None:
    for url in envelope.audio_urls or []:
        backend.sender.policy.checked(url, "audio_url")
    if envelope.webhook_url:
        backend.sender.policy.checked(envelope.webhook_url, "webhook_url")
        backend.signer.check(owner)


def _reserve_or_find(backend: Backend, upload: Upload) -> Job | None:
    """None once a row is reserved for this upload, or else the earlier job with its key.

    If that one's files are still on their way, it is either queued or abandoned in the end. A
    killed API renews no lease, so waiting a little longer than one is enough to outlast it.
    """
    uploads = backend.uploads
    deadline = time.monotonic() + 1.5 * uploads.lease_seconds
    while (job_id := uploads.reserve(upload)) != upload.id:
        if job := uploads.find(job_id):
            return job
        if time.monotonic() > deadline:
            raise UnmingleError(
                "unavailable", "An upload with this Idempotency-Key is being stored. Retry later."
            )
        time.sleep(_POLL_SECONDS)
        uploads.recover_overdue(backend.storage)
    return None


def _store(backend: Backend, job_id: str, files: Files) -> Job:
    """Store the files of a reserved row, and queue it."""
    uploads = backend.uploads
    try:
        with run_periodically(
            "renew an upload", partial(uploads.renew, job_id), uploads.lease_seconds / 4
        ):
            for key, file in _keyed(job_id, files):
                file.stream.seek(0)
                backend.storage.write(key, file.stream)
    except Exception as error:
        with suppress(SQLAlchemyError, OSError):  # Then the lease runs out, to the same effect.
            if out_of_space(error):  # Others need the room at once.
                backend.storage.remove(job_prefix(job_id))
            uploads.abandon(job_id)
        raise
    if (job := uploads.enqueue(job_id)) is None:
        backend.storage.remove(job_prefix(job_id))
        raise UnmingleError("unavailable", "Storing the upload broke off. Send it again.")
    return job


def _keyed(job_id: str, files: Files) -> Iterator[tuple[str, AudioFile]]:
    for role, each in files.items():
        for position, file in enumerate(each):
            yield upload_key(job_id, role, position), file


def _fingerprint(files: Files, options: Options, envelope: Envelope) -> str:
    """The same for requests with the same options and bytes, whatever the files are called."""

    def digest(file: AudioFile) -> str:
        file.stream.seek(0)
        return hashlib.file_digest(cast(io.RawIOBase, file.stream), "sha256").hexdigest()

    digests = {role: [digest(file) for file in each] for role, each in files.items()}
    # Fingerprints are stored, so a new option or default must leave them as they are.
    fields = options.model_dump(exclude_defaults=True) | {"sources": options.sources}
    fields |= {name: value for name, value in asdict(envelope).items() if value is not None}
    request = json.dumps([digests, fields], sort_keys=True)
    return hashlib.sha256(request.encode()).hexdigest()
