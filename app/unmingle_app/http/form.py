"""The multipart form of a POST.

It is parsed here, not by FastAPI's parameters, so that a request can be refused before its body
is read, and so that the fields derive from the registry.
"""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, get_args

from fastapi import Request

from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError, UnmingleError
from unmingle.jobs.backend import Backend
from unmingle.jobs.record import Role
from unmingle.jobs.settings import ServiceLimits
from unmingle.schema.options import Options
from unmingle.separation.request import OptionsRequest, parse_options
from unmingle_app.http.multipart import Form, boundary_of, parse_form


@dataclass(frozen=True)
class Submission:
    audio: list[AudioFile]
    references: list[AudioFile]
    activity: AudioFile | None
    options: Options


def declared_length(request: Request, limits: ServiceLimits) -> int:
    """The body's size, or 0 if it isn't given. Refuses one that is too large."""
    _check_size(length := int(request.headers.get("content-length", 0)), limits)
    return length


@asynccontextmanager
async def read_submission(request: Request, backend: Backend) -> AsyncIterator[Submission]:
    """Spool the files to one nameless temporary file, which vanishes however the request ends."""
    boundary = boundary_of(request.headers.get("content-type"))
    # The system's temporary folder is often small, or memory.
    with tempfile.TemporaryFile(dir=backend.scratch_dir) as spool:
        form = await parse_form(_body(request, backend.settings), boundary, spool, backend.disk)
        audio, references = _files(form, "audio"), _files(form, "references")
        options = _options(form)
        if not audio:
            raise InputError("missing_audio", "Send the recording in the field `audio`.")
        if len(activity := _files(form, "activity")) > 1:
            raise InputError("invalid_option", "activity: Send it only once")
        yield Submission(audio, references, next(iter(activity), None), options)


def request_body() -> dict[str, Any]:
    """The form, as OpenAPI describes it."""
    options = OptionsRequest.model_json_schema()
    binary = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    files = {"type": "array", "items": binary}
    schema = {
        **options,
        "title": "Submission",
        "description": "The recording, and how to separate it.",
        "required": ["audio"],
        "properties": {
            "audio": {**files, "description": "One multichannel file, or one for each microphone."},
            "references": {**files, "description": "The true images, to score against."},
            "activity": {**binary, "description": "Known turns, as RTTM. They name the tracks."},
            **options["properties"],
        },
    }
    # A viewer fills its form with the examples, and would make up values where there are none.
    examples = {"audio": ["meeting.wav"], "references": []}
    for name, field in schema["properties"].items():
        if {"type": "null"} in field.get("anyOf", []):  # A form has blanks, and no nulls.
            field["anyOf"][-1] = {"type": "string", "maxLength": 0}
            del field["default"]
        field["examples"] = [examples.get(name, field.get("default", ""))]
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


async def _body(request: Request, limits: ServiceLimits) -> AsyncIterator[bytes]:
    """A request's body, refused as soon as it is too much, or comes too slowly.

    The timeout is a token bucket: waiting drains it, and bytes refill it up to its first size.
    """
    chunks, received, timeout = request.stream(), 0, limits.max_idle_seconds
    while True:
        began = time.monotonic()
        try:
            async with asyncio.timeout(timeout):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise UnmingleError(
                "upload_too_slow",
                f"The upload stalled, or fell below {limits.min_upload_rate:,} bytes a second. "
                "Send it again.",
            ) from None
        if chunk is None:
            return
        earned = len(chunk) / limits.min_upload_rate - (time.monotonic() - began)
        timeout = min(timeout + earned, limits.max_idle_seconds)
        received += len(chunk)
        _check_size(received, limits)
        yield chunk


def _check_size(size: int, limits: ServiceLimits) -> None:
    if size > (limit := limits.max_request_bytes):
        raise UnmingleError(
            "request_too_large",
            f"A request may have at most {limit:,} bytes. Send FLAC, or a shorter recording.",
        )


def _files(form: Form, role: Role) -> list[AudioFile]:
    parts = form.get(role, [])
    if any(part and isinstance(part, str) for part in parts):
        raise InputError("not_a_file", f"{role} must be a file, as in -F {role}=@FILE.")
    return [part for part in parts if isinstance(part, AudioFile)]


def _options(form: Form) -> Options:
    given = {}
    for name, (value, *repeats) in form.items():
        if name in get_args(Role):
            continue
        if repeats:
            raise InputError("invalid_option", f"{name}: Send it only once")
        if value or name not in OptionsRequest.model_fields:
            given[name] = value
    return parse_options(given)
