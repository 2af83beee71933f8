"""One attempt at one job. Embedded and Celery workers both call `run_next`."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from unmingle.audio.files import AudioFile
from unmingle.base.allocator import reusing_memory
from unmingle.base.errors import InputError, UnmingleError
from unmingle.base.progress import Progress, ReportingFile, Stage, held, part
from unmingle.base.tracker import Tracker
from unmingle.jobs.backend import Backend
from unmingle.jobs.faults import STORAGE_FULL, out_of_space
from unmingle.jobs.logs import event, log_fields
from unmingle.jobs.probe import probe
from unmingle.jobs.receipts import remove_unless_published
from unmingle.jobs.record import Failure, Job, Role, upload_key
from unmingle.jobs.storage import FileStorage, is_full
from unmingle.pipeline.admission import admit
from unmingle.pipeline.files import separate_files
from unmingle.pipeline.products import Products
from unmingle.schema.metrics import Metrics
from unmingle.separation.request import parse_options
from unmingle_worker.fetching import fetch
from unmingle_worker.heartbeat import Heartbeat, Interrupted
from unmingle_worker.outages import RetryOnOutage
from unmingle_worker.transfers import download
from unmingle_worker.watchdog import Watchdog

logger = logging.getLogger(__name__)

_MOST_FETCHES, _POLL_SECONDS = 8, 0.25


def run_next(backend: Backend, stopping: threading.Event) -> bool:
    """Claim a job and run it, or release it once `stopping` is set. Returns whether there was one.

    Audio is fetched in the background, and its job then goes back to the queue. So a slow server
    holds up no other job: claiming goes on until every fetch has ended.
    """
    retrying, fetches = RetryOnOutage(stopping.is_set), set[Future[None]]()
    # If told to stop during an outage, what is left is the sweeper's.
    with ThreadPoolExecutor(_MOST_FETCHES, "fetch") as fetchers, suppress(Interrupted):
        while not stopping.is_set():
            room = len(fetches) < _MOST_FETCHES
            job = retrying(partial(backend.leases.claim, uuid4().hex)) if room else None
            if job and job.audio_urls:
                fetches.add(fetchers.submit(_Attempt(backend, job, stopping).run))
                continue
            if job:
                _Attempt(backend, job, stopping).run()
            if not fetches:
                return job is not None
            ended, fetches = wait(fetches, 0 if job else _POLL_SECONDS, FIRST_COMPLETED)
            for each in ended:
                each.result()
    return False


class _Attempt:
    def __init__(self, backend: Backend, job: Job, stopping: threading.Event) -> None:
        self.backend, self.job, self.stopping = backend, job, stopping
        self.folder = backend.scratch_folder(job.id, job.attempt)
        self.heartbeat = Heartbeat(backend.leases, job, stopping)
        self.watchdog = Watchdog(backend.leases, job, backend.settings.stall_seconds)
        self.retry_while_leased = RetryOnOutage(
            lambda: self.heartbeat.interrupted, self._discount_outage
        )
        self.retry_until_stopped = RetryOnOutage(stopping.is_set)
        self.furthest_stored = 0.0
        self.tracker = Tracker(self._progress)
        self.tracker.expect(Stage.STORING)

    def run(self) -> None:
        with log_fields(job_id=self.job.id, attempt=self.job.attempt):
            logger.info("The attempt has started", extra=event("attempt_started"))
            self._run()

    def _run(self) -> None:
        """Do the work and record how it ended. Stored files go only if surely never published."""
        with self.heartbeat.beating():
            try:
                conclude = self._work()
            except Exception as error:
                if out_of_space(error):  # The room is measured once its own files are gone.
                    self._discard()
                self.retry_until_stopped(partial(self._record_error, error))
            else:
                if self.retry_until_stopped(conclude):
                    if self.job.audio_urls:
                        logger.info("The audio is fetched", extra=event("audio_fetched"))
                    else:
                        logger.info("The job has succeeded", extra=event("job_succeeded"))
                    return
                _log_stopped()
        self._discard()

    def _work(self) -> Callable[[], bool]:
        """Returns the change to the job's row that makes the work count."""
        leases, job = self.backend.leases, self.job
        _check_options(job)
        try:
            self.folder.mkdir()
            if job.audio_urls:  # It has a time limit of its own.
                self._fetch(job.audio_urls)
                return partial(leases.release, job, audio_urls=None)
            with self.watchdog.watching():
                metrics = self._separate()
                return partial(leases.publish, job, metrics, self._store(self._storing))
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _record_error(self, error: Exception) -> None:
        leases, job = self.backend.leases, self.job
        # An interruption may come disguised: files vanish under an attempt whose job is deleted.
        if self.heartbeat.interrupted or isinstance(error, Interrupted):
            leases.release(job)
            if self.stopping.is_set():
                logger.info("The job is released to the queue", extra=event("job_released"))
            else:
                _log_stopped()
        elif isinstance(error, UnmingleError):
            by_input = isinstance(error, InputError)
            leases.fail(
                job, Failure(code=error.code, detail=error.detail, caused_by_input=by_input)
            )
            logger.info(
                "The job has failed: %s", error.code, extra=event("job_failed", code=error.code)
            )
        elif leases.abort_for_full_disk(job) if out_of_space(error) else leases.abort(job):
            logger.error("The attempt broke off", exc_info=error, extra=event("attempt_crashed"))

    def _discard(self) -> None:
        storage, job = self.backend.storage, self.job
        try:
            self.retry_until_stopped(lambda: remove_unless_published(storage, job.id, job.attempt))
        except (UnmingleError, OSError) as error:
            logger.warning(
                "Files are left to the sweeper: %s", error, extra=event("cleanup_postponed")
            )

    def _progress(self, stage: str, fraction: float) -> None:
        self.watchdog.reset()
        self.heartbeat(stage, fraction)

    def _storing(self, stage: str, fraction: float) -> None:
        """To send again what a failed write had sent is no progress."""
        if fraction > self.furthest_stored:
            self.furthest_stored = fraction
            self.tracker(stage, fraction)
        elif self.heartbeat.interrupted:
            raise Interrupted

    def _discount_outage(self) -> None:
        """A fault that is this job's alone, such as one unreadable file, counts as a hang."""
        try:
            self.backend.check_database()
            self.backend.check_storage()
            probe(self.backend.storage, b"\0")
        except (SQLAlchemyError, OSError):
            self.watchdog.discount_outage()
            self.furthest_stored = 0.0  # A large file may take long to send again.

    def _fetch(self, urls: Sequence[str]) -> None:
        """Admit the audio as an upload is, and store it as one."""
        job, limits = self.job, self.backend.settings.limits
        paths = [self.folder / str(position) for position in range(len(urls))]
        with ExitStack() as streams:
            copies = [streams.enter_context(path.open("x+b")) for path in paths]
            fetch(urls, copies, self.backend, self.tracker)
            audio = [AudioFile(*each) for each in zip(job.uploads["audio"], copies, strict=True)]
            references, rttm = (
                self._uploads("references", streams),
                self._uploads("activity", streams),
            )
            admission = admit(audio, references, job.options, limits, next(iter(rttm), None))
            size = sum(each.stream.seek(0, os.SEEK_END) for each in (*audio, *references, *rttm))
        reserve = partial(self.backend.leases.reserve_fetched, job, admission, size)
        if not self.retry_while_leased(reserve):
            raise Interrupted
        storing = held(self.tracker, Stage.FETCHING)
        for position, path in enumerate(paths):
            key = upload_key(job.id, "audio", position)
            self.retry_while_leased(partial(self._store_file, path, key, storing))

    def _separate(self) -> Metrics:
        with ExitStack() as streams, reusing_memory():
            return separate_files(
                self._uploads("audio", streams),
                self._uploads("references", streams),
                self.job.options,
                self.folder,
                limits=self.backend.settings.limits,
                activity=next(iter(self._uploads("activity", streams)), None),
                tracker=self.tracker,
                products=Products.ALL,
            )

    def _uploads(self, role: Role, streams: ExitStack) -> list[AudioFile]:
        return [
            AudioFile(name, streams.enter_context(self._local(upload_key(self.job.id, role, n))))
            for n, name in enumerate(self.job.uploads.get(role, []))
        ]

    @contextmanager
    def _local(self, key: str) -> Iterator[BinaryIO]:
        """An upload as a local file. Decoders seek much, and take an outage for a broken file."""
        storage = self.backend.storage
        if isinstance(storage, FileStorage):
            with self.retry_while_leased(partial(storage.open, key)) as stream:
                yield stream
        else:
            with TemporaryFile(dir=self.folder) as copy:
                advanced = partial(self.tracker, Stage.DECODING, 0)
                self.retry_while_leased(partial(download, storage, key, copy, advanced))
                copy.seek(0)
                yield copy

    def _store(self, progress: Progress) -> list[str]:
        """Store whatever the separation left in the folder, under this attempt's own keys."""
        paths = sorted(self.folder.iterdir())
        size = sum(path.stat().st_size for path in paths)
        if not self.retry_while_leased(lambda: self.backend.leases.reserve_results(self.job, size)):
            raise Interrupted
        for done, path in enumerate(paths):
            storing = part(progress, done, len(paths))
            self.retry_while_leased(
                partial(self._store_file, path, self.job.result_key(path.name), storing)
            )
            path.unlink()
        return [path.name for path in paths]

    def _store_file(self, path: Path, key: str, progress: Progress) -> None:
        storage = self.backend.storage
        self.heartbeat.confirm()  # Without the lease, the sweeper may already have been here.
        with ReportingFile(path, Stage.STORING, progress) as stream:
            try:
                storage.write(key, stream)
            except OSError as error:
                if isinstance(storage, FileStorage) or not is_full(error):
                    raise
                # Nobody can measure a bucket's room, so the job can't wait for it as for a disk's.
                logger.error("The bucket is full: %s", error, extra=event("bucket_full"))
                raise UnmingleError(STORAGE_FULL.code, STORAGE_FULL.detail) from error


def _check_options(job: Job) -> None:
    """A row is read leniently, so it may hold a method, an option or a value that we lack."""
    try:
        parse_options(job.options.model_dump())
    except InputError as error:
        detail = "Another version of unmingle accepted this job, and this one can't run it."
        raise InputError(error.code, f"{detail} {error.detail}") from None


def _log_stopped() -> None:
    logger.info("The job is no longer this worker's", extra=event("attempt_stopped"))
