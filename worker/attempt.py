"""One attempt at one job. Embedded and Celery workers both call `run_next`."""

import io
import logging
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

from unmingle.audio.files import AudioFile
from unmingle.errors import InputError
from unmingle.jobs.backend import Backend
from unmingle.jobs.record import Failure, Job, Role, attempt_prefix, upload_key
from unmingle.jobs.storage import is_full
from unmingle.metrics import Metrics
from unmingle.pipeline import separate_files
from unmingle.progress import Progress, between
from worker.heartbeat import Interrupted, heartbeat

logger = logging.getLogger(__name__)

_SEPARATED = 0.97
"""The progress at which only storing the results is left."""

_STORAGE_FULL = Failure(
    code="storage_full", detail="The disk is full. Delete old jobs, then send this one again."
)


def run_next(backend: Backend, stopping: threading.Event) -> bool:
    """Claim a job and see it through, or hand it back once `stopping` is set.

    Returns whether there was one.
    """
    if stopping.is_set() or (job := backend.leases.claim()) is None:
        return False
    logger.info("Job %s: attempt %d started", job.id, job.attempt)
    folder = backend.scratch_folder(job.id, job.attempt)
    try:
        if not _attempt(backend, job, folder, stopping):
            backend.storage.remove(attempt_prefix(job.id, job.attempt))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return True


def _attempt(backend: Backend, job: Job, folder: Path, stopping: threading.Event) -> bool:
    """Do the work and record how it ended. Returns whether results were published."""
    leases = backend.leases
    try:
        with heartbeat(leases, job, stopping) as progress:
            metrics = _separate(backend, job, folder, between(progress, 0, _SEPARATED))
            results = _store(backend, job, folder, between(progress, _SEPARATED, 1))
    except Interrupted:
        logger.info("Job %s: %s", job.id, "handed back" if leases.hand_back(job) else "stopped")
    except InputError as error:
        logger.info("Job %s: refused, %s", job.id, error.code)
        leases.fail(job, Failure(code=error.code, detail=error.detail, caused_by_input=True))
    except Exception as error:
        # Files vanish under an attempt whose job is deleted. That is no fault, so it isn't logged.
        if leases.fail(job, _STORAGE_FULL) if is_full(error) else leases.forfeit(job):
            logger.exception("Job %s: attempt %d broke off", job.id, job.attempt)
    else:
        published = leases.publish(job, metrics, results)
        logger.info("Job %s: %s", job.id, "succeeded" if published else "stopped")
        return published
    return False


def _separate(backend: Backend, job: Job, folder: Path, progress: Progress) -> Metrics:
    folder.mkdir()
    with ExitStack() as streams:

        def files(role: Role) -> list[AudioFile]:
            keys = (upload_key(job.id, role, n) for n in range(len(job.uploads[role])))
            opened = (streams.enter_context(backend.storage.open(key)) for key in keys)
            return list(map(AudioFile, job.uploads[role], opened))

        return separate_files(
            files("audio"),
            files("references"),
            job.options,
            folder,
            limits=backend.settings.limits,
            progress=progress,
        )


def _store(backend: Backend, job: Job, folder: Path, progress: Progress) -> list[str]:
    """Store whatever the separation left in the folder, under this attempt's own keys."""
    paths = sorted(folder.iterdir())
    for done, path in enumerate(paths):
        storing = between(progress, done / len(paths), (done + 1) / len(paths))
        with _ReportingFile(path, storing) as stream:
            backend.storage.write(job.result_key(path.name), stream)
        path.unlink()
    return [path.name for path in paths]


class _ReportingFile(io.BufferedReader):
    """Reports as it is read, so that a cancel needn't wait until gigabytes are stored."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(io.FileIO(path))
        self._size = max(path.stat().st_size, 1)
        self._progress = progress

    def read(self, size: int | None = -1, /) -> bytes:
        self._progress("storing", self.tell() / self._size)
        return super().read(size)
