"""Taking a job in, and erasing one: the two requests that change both rows and files."""

from collections.abc import Sequence

from unmingle.admission import admit
from unmingle.audio.files import AudioFile
from unmingle.errors import UnmingleError
from unmingle.jobs.backend import Backend
from unmingle.jobs.queue import Queue
from unmingle.jobs.record import Job, Role, job_prefix, upload_key
from unmingle.options import Options


def check_room(backend: Backend, owner: str) -> None:
    """Refuse an owner whose queue is full."""
    limit = backend.settings.max_waiting_jobs
    if backend.store.count_queued(owner) >= limit:
        raise UnmingleError(
            "too_many_jobs", f"You have {limit} waiting, the limit. Retry when a job has started."
        )


def accept(
    backend: Backend,
    queue: Queue,
    owner: str,
    audio: Sequence[AudioFile],
    references: Sequence[AudioFile],
    options: Options,
) -> Job:
    """Queue a job. Once this returns, the job survives a crash of any process."""
    admission = admit(audio, references, options, backend.settings.limits)
    check_room(backend, owner)

    uploads: dict[Role, Sequence[AudioFile]] = {"audio": audio, "references": references}
    names = {role: [file.name for file in files] for role, files in uploads.items()}
    job_id = backend.store.reserve(owner, admission, names)
    try:
        for role, files in uploads.items():
            for position, file in enumerate(files):
                file.stream.seek(0)
                backend.storage.write(upload_key(job_id, role, position), file.stream)
    except Exception:
        backend.store.abandon(job_id)
        raise
    if (job := backend.store.enqueue(job_id)) is None:
        raise UnmingleError("unavailable", "Storing the upload took too long. Send it again.")
    queue.announce()
    return job


def erase(backend: Backend, owner: str, job_id: str) -> None:
    """Delete a job and its audio. A worker that has it stops at its next renewal."""
    backend.store.mark_deleted(owner, job_id)
    backend.storage.remove(job_prefix(job_id))
