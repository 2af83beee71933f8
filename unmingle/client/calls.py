"""`unmingle.Client`: a job on a running service, from its upload to its deletion."""

import math
import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal, Self, TypeAlias
from urllib.parse import quote
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import httpx
from pydantic import ValidationError

from unmingle.base.errors import UnmingleError
from unmingle.base.progress import Progress, ReportingFile, Stage, part, unreported
from unmingle.client.replies import Job, ServiceError
from unmingle.client.retrying import with_retries
from unmingle.output.folders import drafting
from unmingle.output.results import METRICS, is_result
from unmingle.schema.metrics import Metrics

File: TypeAlias = str | os.PathLike[str]

_SEPARATIONS = "v1/separations"
_POLL_SECONDS = 1
_TIMEOUT = httpx.Timeout(60, connect=10)
_STORING_TIMEOUT = httpx.Timeout(60, connect=10, read=900)
"""The reply to an upload comes once all of it is stored, and it may be gigabytes."""


class Client:
    """A connection to the service at `url`. `key` is UNMINGLE_API_KEY unless it is given.

    A request that fails for a transient reason is sent up to `retries` more times. Calls raise
    InputError for a fault of the audio or the options, and ServiceError for any other.
    """

    def __init__(self, url: str, key: str | None = None, *, retries: int = 5) -> None:
        base = _base_url(url)
        self.retries = retries
        self._http = httpx.Client(
            base_url=base,
            headers=_authorization(os.environ.get("UNMINGLE_API_KEY", "") if key is None else key),
            timeout=_TIMEOUT,
            verify=httpx.create_ssl_context(),  # Heeds SSL_CERT_FILE, whatever the next line says.
            trust_env=base.host not in ("localhost", "127.0.0.1", "::1"),  # No proxy gets there.
        )
        self._address = str(base)
        self._at_risk: set[Path] = set()
        """The files that were sent and have a result's name, which no download may replace."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(
        self,
        audio: File | Iterable[File],
        sources: int | Literal["auto"] = "auto",
        *,
        references: Iterable[File] = (),
        activity: File | None = None,
        idempotency_key: str | None = None,
        progress: Progress = unreported,
        **options: Any,
    ) -> Job:
        """Upload one multichannel file, or one for each microphone, and return the queued job.

        Every retry bears the same `idempotency_key`, so a lost reply makes no second job.
        """
        recordings = [audio] if isinstance(audio, str | os.PathLike) else audio
        parts = [("audio", Path(file)) for file in recordings]
        parts += [("references", Path(file)) for file in references]
        parts += [("activity", Path(activity))] if activity else []
        resolved = (path.resolve() for _, path in parts)
        self._at_risk.update(path for path in resolved if is_result(path.name))
        total, sent = sum(path.stat().st_size for _, path in parts) or 1, 0
        with ExitStack() as stack:
            files = []
            for field, path in parts:
                size = path.stat().st_size
                stream = ReportingFile(path, Stage.UPLOADING, part(progress, sent, total, size))
                name = os.fsencode(path.name).decode(errors="replace")
                files.append((field, (name, stack.enter_context(stream))))
                sent += size
            given = {name: str(value) for name, value in options.items() if value is not None}
            reply = self._send(
                "POST",
                _SEPARATIONS,
                files=files,
                data={"sources": str(sources), **given},
                headers={"Idempotency-Key": idempotency_key or uuid4().hex},
                timeout=_STORING_TIMEOUT,
            )
        return self._job_in(reply)

    def get(self, job: Job | str) -> Job:
        """The job, or the one with this id, as it is now."""
        return self._job_in(self._send("GET", _path(job)))

    def wait(
        self, job: Job | str, *, timeout: float = math.inf, progress: Progress = unreported
    ) -> Job:
        """The job once it has succeeded. Raises its error if it fails, or TimeoutError."""
        deadline, held = time.monotonic() + timeout, {"Prefer": f"wait={_POLL_SECONDS}"}
        while True:
            asked = time.monotonic()
            job = self._job_in(self._send("GET", _path(job), headers=held))
            if job.status == "succeeded":
                return job
            if job.error:
                raise job.error.as_error()
            if job.status not in ("queued", "running"):
                raise ServiceError(job.status, f"Job {job.id} was {job.status}. Send it again.")
            position = f", number {job.queue_position}" if job.queue_position else ""
            progress(job.progress.stage + position, job.progress.fraction)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Job {job.id} is still {job.status} after {timeout:g} s.")
            time.sleep(max(asked + _POLL_SECONDS - time.monotonic(), 0))  # If it wasn't held.

    def download(
        self,
        job: Job | str,
        folder: File,
        *,
        overwrite: bool = False,
        progress: Progress = unreported,
    ) -> Metrics:
        """Save all of a job's results into `folder`, or none, and return the metrics."""
        with (
            drafting(Path(folder), overwrite=overwrite, inputs=[*self._at_risk]) as draft,
            TemporaryFile(dir=draft) as archive,
        ):
            with_retries(lambda: self._fetch(job, archive, progress), self.retries, self._address)
            try:
                return _unpack(archive, draft)
            except (BadZipFile, KeyError, ValidationError):
                raise self._unexpected("an archive of results") from None

    def cancel(self, job: Job | str) -> Job:
        """Stop the job. One that has ended stays as it is."""
        return self._job_in(self._send("POST", f"{_path(job)}/cancel"))

    def delete(self, job: Job | str) -> None:
        """Stop the job and erase its audio. That it is gone already is no error."""
        try:
            self._send("DELETE", _path(job))
        except ServiceError as error:
            if error.code != "job_not_found":
                raise

    def _send(self, method: str, path: str, **parts: Any) -> httpx.Response:
        def request() -> httpx.Response:
            return self._http.request(method, path, **parts).raise_for_status()

        return with_retries(request, self.retries, self._address)

    def _fetch(self, job: Job | str, archive: IO[bytes], progress: Progress) -> None:
        archive.seek(0)
        archive.truncate()
        with self._http.stream("GET", f"{_path(job)}/archive") as reply:
            if not reply.is_success:
                reply.read()
                reply.raise_for_status()
            for chunk in reply.iter_bytes():
                archive.write(chunk)
                # The archive is made as it is sent, so its size is not known.
                progress(f"downloading, {archive.tell() / 1e6:.0f} MB", 1)

    def _job_in(self, reply: httpx.Response) -> Job:
        try:
            return Job.model_validate_json(reply.content)
        except ValidationError:
            raise self._unexpected("a job") from None

    def _unexpected(self, wanted: str) -> ServiceError:
        detail = f"What {self._address} sent is not {wanted}. Check the address."
        return ServiceError("unexpected_reply", detail)


def _base_url(url: str) -> httpx.URL:
    try:
        base = httpx.URL(url)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host or base.userinfo or base.query:
        # It is not quoted, since it may hold a password.
        detail = "Give the service's address as http://HOST:PORT or https://HOST, without a key."
        raise UnmingleError("invalid_setting", detail)
    return base


def _authorization(key: str) -> dict[str, str]:
    """Takes a secret, or the whole `owner:secret` that `unmingle key` prints."""
    if not (key := key.strip()):
        return {}
    # Checked here, because the HTTP library would quote a header that it can't send.
    if not (match := re.fullmatch(r"(?:[^:,]+:)?([A-Za-z0-9._~+/-]+=*)", key)):
        raise UnmingleError("invalid_setting", "The key is malformed. Copy it again.")
    return {"Authorization": f"Bearer {match[1]}"}


def _path(job: Job | str) -> str:
    return f"{_SEPARATIONS}/{quote(job if isinstance(job, str) else job.id, safe='')}"


def _unpack(archive: IO[bytes], folder: Path) -> Metrics:
    """Only results' names are taken. None holds a slash, so none leads out of the folder."""
    with ZipFile(archive) as members:
        metrics = Metrics.model_validate_json(members.read(METRICS))
        images = map(metrics.file_name, metrics.tracks)
        for name in filter(is_result, {*images, *members.namelist()}):
            with members.open(name) as member, (folder / name).open("xb") as file:
                shutil.copyfileobj(member, file)
    return metrics
