"""The multipart form of a POST.

It is parsed here, not by FastAPI's parameters, so that a request can be refused before its body
is read, and so that the fields derive from `Options`.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, get_args

from fastapi import Request
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData
from starlette.types import Message

from unmingle.audio.files import AudioFile
from unmingle.errors import InputError, UnmingleError
from unmingle.jobs.record import Role
from unmingle.jobs.settings import ServiceLimits
from unmingle.options import Options

# These bound the memory of a request: a file holds up to 1 MiB there before it goes to disk.
_PART_LIMITS = {"max_files": 128, "max_fields": 64, "max_part_size": 4096}
_TAIL_BYTES = 4096


@dataclass(frozen=True)
class Submission:
    audio: list[AudioFile]
    references: list[AudioFile]
    options: Options


@asynccontextmanager
async def read_submission(request: Request, limits: ServiceLimits) -> AsyncIterator[Submission]:
    """Spool the files to nameless temporary files, which vanish however the request ends."""
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    if media_type != b"multipart/form-data":
        raise UnmingleError(
            "not_multipart", "Send a multipart form, as `curl -F audio=@FILE -F sources=3` does."
        )
    body = _Body(request, limits, parameters.get(b"boundary", b""))
    async with Request(request.scope, body.receive).form(**_PART_LIMITS) as form:
        audio, references = _files(form, "audio"), _files(form, "references")
        options = _options(form)
        if not audio:
            raise InputError("missing_audio", "Send the recording in the field `audio`.")
        yield Submission(audio, references, options)


def request_body() -> dict[str, Any]:
    """The form, as OpenAPI describes it."""
    options = Options.model_json_schema()
    binary = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    files = {"type": "array", "items": binary}
    schema = {
        **options,
        "title": "Submission",
        "description": "The recording, and how to separate it.",
        "required": ["audio", *options["required"]],
        "properties": {
            "audio": {**files, "description": "One multichannel file, or one for each microphone."},
            "references": {**files, "description": "The true images, to score against."},
            **options["properties"],
        },
    }
    # A viewer fills its form with the examples, and would make up values where there are none.
    examples = {"audio": ["meeting.wav"], "references": [], "sources": 3}
    for name, field in schema["properties"].items():
        if {"type": "null"} in field.get("anyOf", []):  # A form has blanks, and no nulls.
            field["anyOf"][-1] = {"type": "string", "maxLength": 0}
            del field["default"]
        field["examples"] = [examples.get(name, field.get("default", ""))]
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


class _Body:
    """A request's body, refused as soon as it declares or sends too much, or comes too slowly."""

    def __init__(self, request: Request, limits: ServiceLimits, boundary: bytes) -> None:
        self._request = request
        self._limits = limits
        self._received = 0
        self._patience = limits.max_idle_seconds
        self._ending = b"--" + boundary + b"--"
        self._tail = b""
        self._check_size(int(request.headers.get("content-length", 0)))

    async def receive(self) -> Message:
        """Waiting uses up patience. Bytes earn it back, but never more than there was at first."""
        limits, began = self._limits, time.monotonic()
        try:
            async with asyncio.timeout(self._patience):
                message = await self._request.receive()
        except TimeoutError:
            raise UnmingleError(
                "upload_too_slow",
                f"The upload stalled, or fell below {limits.min_upload_rate:,} bytes a second. "
                "Send it again.",
            ) from None
        chunk = message.get("body", b"")
        earned = len(chunk) / limits.min_upload_rate - (time.monotonic() - began)
        self._patience = min(self._patience + earned, limits.max_idle_seconds)
        self._received += len(chunk)
        self._check_size(self._received)
        self._tail = (self._tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        # The parser would drop a last part that has no end, and say nothing.
        if not message.get("more_body") and self._ending not in self._tail:
            raise UnmingleError("malformed_request", "The form is cut short. Send it again.")
        return message

    def _check_size(self, size: int) -> None:
        if size > (limit := self._limits.max_request_bytes):
            raise UnmingleError(
                "request_too_large",
                f"A request may have at most {limit:,} bytes. Send FLAC, or a shorter recording.",
            )


def _files(form: FormData, role: Role) -> list[AudioFile]:
    files = []
    for part in form.getlist(role):
        if isinstance(part, str):
            if part:
                raise InputError("not_a_file", f"{role} must be a file, as in -F {role}=@FILE.")
        elif part.filename or part.size:  # Browsers send an empty part for an unused file input.
            part.file.seek(0)
            files.append(AudioFile(part.filename or role, part.file))
    return files


def _options(form: FormData) -> Options:
    names = [name for name in form if name not in get_args(Role)]
    for name in names:
        if len(form.getlist(name)) > 1:
            raise InputError("invalid_option", f"{name}: Send it only once")
    blank = {name for name in Options.model_fields if form.get(name) == ""}
    return Options.parse({name: form[name] for name in names if name not in blank})
