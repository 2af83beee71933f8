"""The multipart form of a POST.

It is parsed here, not by FastAPI's parameters, so that a request can be refused before its body
is read, and so that the fields derive from `Options`.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, get_args

from fastapi import Request
from starlette.datastructures import FormData
from starlette.types import Message

from unmingle.audio.files import AudioFile
from unmingle.errors import InputError, UnmingleError
from unmingle.jobs.record import Role
from unmingle.options import Options

# These bound the memory of a request: a file holds up to 1 MiB there before it goes to disk.
_PART_LIMITS = {"max_files": 128, "max_fields": 64, "max_part_size": 4096}


@dataclass(frozen=True)
class Submission:
    audio: list[AudioFile]
    references: list[AudioFile]
    options: Options


@asynccontextmanager
async def read_submission(request: Request, max_bytes: int) -> AsyncIterator[Submission]:
    """Spool the files to nameless temporary files, which vanish however the request ends."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise UnmingleError(
            "not_multipart", "Send a multipart form, as `curl -F audio=@FILE -F sources=3` does."
        )
    async with _limited(request, max_bytes).form(**_PART_LIMITS) as form:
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
        "required": ["audio", *options["required"]],
        "properties": {
            "audio": {**files, "description": "One multichannel file, or one for each microphone."},
            "references": {**files, "description": "The true images, to score against."},
            **options["properties"],
        },
    }
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def _limited(request: Request, max_bytes: int) -> Request:
    """The request, refused as soon as it declares or sends too much."""
    too_large = UnmingleError(
        "request_too_large",
        f"A request may have at most {max_bytes:,} bytes. Send FLAC, or a shorter recording.",
    )
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)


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
    return Options.parse({name: form[name] for name in names})
