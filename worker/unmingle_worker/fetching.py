"""Fetching a job's audio from the addresses that its owner gave."""

import asyncio
import errno
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import BinaryIO

import httpx

from unmingle.base.errors import InputError, UnmingleError
from unmingle.base.progress import Progress, Stage, part
from unmingle.jobs.backend import Backend
from unmingle.jobs.outbound.sending import NoAnswer
from unmingle.jobs.transfer_limits import check_size, too_slow, within_limits

MAX_REDIRECTS = 5
PAUSES = (1, 4)
"""The seconds before each further try at a server that is down or busy."""
_BUSY = {408, 429, 500, 502, 503, 504}


def fetch(
    urls: Sequence[str], copies: Sequence[BinaryIO], backend: Backend, progress: Progress
) -> None:
    """Write each into its copy. Together they have the limits of one upload."""

    seconds = backend.settings.max_fetch_seconds

    async def fetch_all() -> None:
        received = 0
        async with asyncio.timeout(seconds):
            for done, (url, copy) in enumerate(zip(urls, copies, strict=True)):
                what = "audio_url" if len(urls) == 1 else f"audio_url {done + 1}"
                await _Fetch(backend, what, copy, received, part(progress, done, len(urls))).run(
                    url
                )
                received += copy.tell()

    try:
        asyncio.run(fetch_all())
    except TimeoutError:
        detail = f"Fetching the audio took over {seconds:g} s. Send FLAC, or upload it."
        raise InputError("fetch_timed_out", detail) from None


class _Fetch:
    def __init__(
        self, backend: Backend, what: str, copy: BinaryIO, received: int, progress: Progress
    ) -> None:
        self._sender, self._disk, self._limits = backend.sender, backend.disk, backend.settings
        self._what, self._copy, self._received, self._progress = what, copy, received, progress

    async def run(self, url: str) -> None:
        for pause in (*PAUSES, None):
            self._progress(Stage.FETCHING, 0)
            self._copy.seek(0)
            self._copy.truncate()
            try:
                async with AsyncExitStack() as stack:
                    await self._save(await self._reply(url, stack))
                return
            except NoAnswer as error:
                if pause is None:
                    raise self._failed(error.detail) from None
            await asyncio.sleep(pause)

    async def _reply(self, text: str, stack: AsyncExitStack) -> httpx.Response:
        url, what = self._sender.policy.checked(text, self._what), self._what
        for _ in range(MAX_REDIRECTS + 1):
            try:
                async with asyncio.timeout(self._limits.max_idle_seconds):
                    reply = await stack.enter_async_context(self._sender.request(url, what))
            except TimeoutError:
                raise too_slow(self._limits) from None
            if reply.status_code == 200:
                return reply
            answered = f"its server answered {reply.status_code}"
            if not reply.has_redirect_location:
                raise NoAnswer(answered) if reply.status_code in _BUSY else self._failed(answered)
            what = f"A redirect of {self._what}"
            url = self._redirected(url, reply.headers["location"], what)
        raise self._failed(f"it redirects more than {MAX_REDIRECTS} times")

    def _redirected(self, url: httpx.URL, location: str, what: str) -> httpx.URL:
        try:
            return self._sender.policy.checked(str(url.join(location)), what)
        except (httpx.InvalidURL, ValueError) as error:
            if isinstance(error, InputError) and error.code == "url_not_allowed":
                raise
            raise self._failed("it redirects to no http or https address") from None

    async def _save(self, reply: httpx.Response) -> None:
        length = int(reply.headers.get("content-length", 0))
        check_size(self._received + length, self._limits)
        self._check_free(length)
        async for chunk in within_limits(reply.aiter_raw(), self._limits, self._received):
            self._check_free(len(chunk))
            self._copy.write(chunk)
            self._progress(Stage.FETCHING, min(self._copy.tell() / length, 1) if length else 0)
        self._copy.flush()

    def _check_free(self, size: int) -> None:
        """As a full disk, for which a job may wait."""
        try:
            self._disk.check_free(size)
        except UnmingleError:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None

    def _failed(self, cause: str) -> InputError:
        return InputError("fetch_failed", f"{self._what} could not be fetched: {cause}.")
