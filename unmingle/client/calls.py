"""`unmingle.Client`: a job on a running service, from its upload to its deletion."""

import json
import math
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal, Self, TypeAlias, TypeVar, Unpack
from urllib.parse import quote
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import httpx
from pydantic import BaseModel, ValidationError

from unmingle.base.errors import UnmingleError
from unmingle.base.progress import Progress, unreported
from unmingle.client.replies import Job, JobPage, ServiceError, as_error
from unmingle.client.retrying import with_retries
from unmingle.client.uploads import File, as_list, form_parts
from unmingle.output.folders import drafting
from unmingle.output.results import (
    METRICS,
    is_result,
    name_own_files,
    own_file,
    stored_suffix,
    write_reports,
)
from unmingle.schema.job import SEPARATIONS, Metadata, Status
from unmingle.schema.keywords import Count, Submission
from unmingle.schema.metrics import Metrics
from unmingle.schema.turns import Turn, Turns

Folder: TypeAlias = str | os.PathLike[str]
Reply = TypeVar("Reply", bound=BaseModel)

_SEPARATIONS = SEPARATIONS.lstrip("/")
"""Relative, so that it follows any prefix in the service's address."""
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
        """The files that were sent, which no download may replace."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(
        self,
        audio: File | Iterable[File] | None = None,
        sources: Count = "auto",
        *,
        audio_url: str | Sequence[str] | None = None,
        references: Iterable[File] = (),
        activity: File | None = None,
        webhook_url: str | None = None,
        metadata: Metadata | None = None,
        idempotency_key: str | None = None,
        progress: Progress = unreported,
        **options: Unpack[Submission],
    ) -> Job:
        """Send one multichannel file, or one for each microphone, and return the queued job.

        A file is a path, bytes, a binary file object, or a name paired with one of the last two.
        With `audio_url`, the service fetches the audio. Every retry bears the same
        `idempotency_key`, so a lost reply makes no second job.
        """
        roles = {"audio": audio, "references": list(references), "activity": activity}
        files = [(role, file) for role, each in roles.items() for file in as_list(each)]
        paths = (Path(file).resolve() for _, file in files if isinstance(file, str | os.PathLike))
        self._at_risk.update(paths)
        urls = [audio_url] if isinstance(audio_url, str) else list(audio_url or [])
        given = {"sources": sources, "webhook_url": webhook_url, **options}
        fields = {name: str(value) for name, value in given.items() if value is not None}
        if metadata is not None:
            fields["metadata"] = json.dumps(metadata, ensure_ascii=False, separators=(",", ":"))
        data = {**fields, "audio_url": urls}
        with form_parts(files, progress) as parts:
            reply = self._send(
                "POST",
                _SEPARATIONS,
                headers={"Idempotency-Key": idempotency_key or uuid4().hex},
                timeout=_STORING_TIMEOUT,
                **({"data": data, "files": parts} if parts else {"json": data}),
            )
        return self._read(Job, reply)

    def get(self, job: Job | str) -> Job:
        """The job, or the one with this id, as it is now."""
        return self._read(Job, self._send("GET", _path(job)))

    def jobs(self, status: Status | str | None = None) -> Iterator[Job]:
        """All of the owner's, or those with this status, newest first, a page at a time."""
        query = {"status": str(status)} if status else {}
        while True:
            page = self._read(JobPage, self._send("GET", _SEPARATIONS, params=query))
            yield from page.items
            if page.next_cursor is None:
                return
            query["cursor"] = page.next_cursor

    def wait(
        self, job: Job | str, *, timeout: float = math.inf, progress: Progress = unreported
    ) -> Job:
        """The job once it has succeeded. Raises its error if it fails, or TimeoutError."""
        deadline, held = time.monotonic() + timeout, {"Prefer": f"wait={_POLL_SECONDS}"}
        while True:
            asked = time.monotonic()
            job = self._read(Job, self._send("GET", _path(job), headers=held))
            if job.status == "succeeded":
                return job
            if job.error:
                raise as_error(job.error)
            if job.status not in ("queued", "running"):
                raise ServiceError(
                    str(job.status), f"Job {job.id} was {job.status}. Send it again."
                )
            position = f", number {job.queue_position}" if job.queue_position else ""
            progress(job.progress.stage + position, job.progress.fraction)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Job {job.id} is still {job.status} after {timeout:g} s.")
            time.sleep(max(asked + _POLL_SECONDS - time.monotonic(), 0))  # If it wasn't held.

    def download(
        self,
        job: Job | str,
        folder: Folder,
        *,
        overwrite: bool = False,
        progress: Progress = unreported,
    ) -> Metrics:
        """Save all of a job's results into `folder`, or none, and return the metrics."""
        with (
            drafting(Path(folder), overwrite=overwrite, inputs=[*self._at_risk]) as draft,
            TemporaryFile(dir=draft) as archive,
        ):
            self._fetch(f"{_path(job)}/archive", archive, progress)
            try:
                return _unpack(archive, draft)
            except (BadZipFile, KeyError, ValidationError):
                raise self._unexpected("an archive of results") from None

    def download_own_files(
        self,
        job: Job | str,
        folder: Folder,
        *,
        overwrite: bool = False,
        progress: Progress = unreported,
    ) -> Metrics:
        """After `microphone="own"`: save what `unmingle.debleed` would, and return the metrics."""
        metrics, job = self.metrics(job), self.get(job)
        if not job.own_files:
            raise ServiceError(
                "source_not_found", f"Job {job.id} was not sent with microphone=own."
            )
        with drafting(Path(folder), overwrite=overwrite, inputs=[*self._at_risk]) as draft:
            for number, each in enumerate(job.own_files, 1):
                with (draft / own_file(number, stored_suffix(each.name))).open("xb") as file:
                    self._fetch(f"{_path(job)}/files/{number}", file, progress)
            name_own_files(draft, metrics, job.files)
            write_reports(draft, metrics, job.files[0])
        return metrics

    def track(self, job: Job | str, index: int | Literal["background"]) -> bytes:
        """The file of one source, from 1, or of the background."""
        name = "background" if index == "background" else f"sources/{int(index)}"
        return self._content(f"{_path(job)}/{name}")

    def metrics(self, job: Job | str) -> Metrics:
        return self._read(Metrics, self._send("GET", f"{_path(job)}/metrics"))

    def rttm(self, job: Job | str) -> str:
        return self._send("GET", f"{_path(job)}/rttm").text

    def turns(self, job: Job | str) -> list[Turn]:
        """The talkers' turns, by their start."""
        return self._read(Turns, self._send("GET", f"{_path(job)}/turns")).turns

    def clip(self, turn: Turn) -> bytes:
        """One of the `turns` as a mono 16 kHz WAV file, for a speech recogniser."""
        # The key goes only to this service, whatever the address says.
        if not (path := re.search(rf"{_SEPARATIONS}/\w+/turns/\d+$", turn.url or "")):
            raise ServiceError("turn_not_found", "This turn has no clip. Send the recording again.")
        return self._content(path[0])

    def rename(self, job: Job | str, names: Sequence[str | None]) -> Job:
        """Give each source a name. None leaves one as it is, and "" clears it."""
        body = {"names": [names] if isinstance(names, str) else list(names)}
        return self._read(Job, self._send("PATCH", _path(job), json=body))

    def rerun(
        self, job: Job | str, sources: Count | None = None, **changes: Unpack[Submission]
    ) -> Job:
        """A new job of the same recording, with no upload, and with these options changed."""
        body = {**changes, **({"sources": sources} if sources else {})}
        once = {"headers": {"Idempotency-Key": uuid4().hex}, "timeout": _STORING_TIMEOUT}
        return self._read(Job, self._send("POST", f"{_path(job)}/rerun", json=body, **once))

    def cancel(self, job: Job | str) -> Job:
        """Stop the job. One that has ended stays as it is."""
        return self._read(Job, self._send("POST", f"{_path(job)}/cancel"))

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

    def _content(self, path: str) -> bytes:
        return self._send("GET", path).content

    def _fetch(self, path: str, file: IO[bytes], progress: Progress) -> None:
        def request() -> None:
            file.seek(0)
            file.truncate()
            with self._http.stream("GET", path) as reply:
                if not reply.is_success:
                    reply.read()
                    reply.raise_for_status()
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    # An archive is made as it is sent, so its size is not known.
                    progress(f"downloading, {file.tell() / 1e6:.0f} MB", 1)

        with_retries(request, self.retries, self._address)

    def _read(self, kind: type[Reply], reply: httpx.Response) -> Reply:
        try:
            return kind.model_validate_json(reply.content)
        except ValidationError:
            raise self._unexpected("what unmingle sends") from None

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
