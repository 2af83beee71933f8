"""The body of a POST: a multipart form, or JSON with the same fields but for the files.

It is parsed here, not by FastAPI's parameters, so that a request can be refused before its body
is read, and so that the fields derive from the registry.
"""

import json
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, get_args

from fastapi import Request

from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError
from unmingle.jobs.backend import Backend
from unmingle.jobs.record import Role
from unmingle.jobs.settings import ServiceLimits
from unmingle.jobs.transfer_limits import check_size, within_limits
from unmingle.jobs.uploads import Envelope
from unmingle.schema.job import Metadata
from unmingle.schema.options import Options
from unmingle.separation.request import OptionsRequest, parse_options
from unmingle_app.http.json_body import is_json, json_object, read_json
from unmingle_app.http.multipart import MAX_FIELD_BYTES, MAX_FILES, boundary_of, parse_form

Fields: TypeAlias = Mapping[str, Sequence[object]]
"""The values that were sent under each name."""

_ADDRESS = {"type": "string", "description": "An http or https address."}
_ENVELOPE: dict[str, dict[str, Any]] = {
    "audio_url": {
        "anyOf": [_ADDRESS, {"type": "array", "items": _ADDRESS}],
        "description": "Where to fetch the recording, or the file of each microphone.",
        "examples": ["https://files.example/meeting.wav"],
    },
    "webhook_url": {"type": "string", "description": "Called when the job ends.", "examples": [""]},
    "metadata": {
        "type": "object",
        "description": f"Any JSON object of up to {MAX_FIELD_BYTES} bytes. The job echoes it.",
        "examples": [{"episode": 12}],
    },
}


@dataclass(frozen=True)
class Submission:
    audio: list[AudioFile]
    references: list[AudioFile]
    activity: AudioFile | None
    options: Options
    envelope: Envelope


def declared_length(request: Request, limits: ServiceLimits) -> int:
    """The body's size, or 0 if it isn't given. Refuses one that is too large."""
    check_size(length := int(request.headers.get("content-length", 0)), limits)
    return length


@asynccontextmanager
async def read_submission(request: Request, backend: Backend) -> AsyncIterator[Submission]:
    """Spool the files to one nameless temporary file, which vanishes however the request ends."""
    if is_json(request):
        body = await read_json(request, backend.settings)
        urls = body.get("audio_url")
        fields = {name: [value] for name, value in body.items()}
        yield _submission(fields | ({"audio_url": urls} if isinstance(urls, list) else {}), backend)
        return
    boundary = boundary_of(request.headers.get("content-type"))
    # The system's temporary folder is often small, or memory.
    with tempfile.TemporaryFile(dir=backend.scratch_dir) as spool:
        chunks = within_limits(request.stream(), backend.settings)
        yield _submission(await parse_form(chunks, boundary, spool, backend.disk), backend)


def request_body() -> dict[str, Any]:
    """Both kinds, as OpenAPI describes them."""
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
            **OptionsRequest.model_json_schema()["properties"],
            "webhook_url": {**_ENVELOPE["webhook_url"]},
            "metadata": {"type": "string", "description": _ENVELOPE["metadata"]["description"]},
        },
    }
    # A viewer fills its form with the examples, and would make up values where there are none.
    examples = {"audio": ["meeting.wav"], "references": []}
    for name, field in schema["properties"].items():
        if {"type": "null"} in field.get("anyOf", []):  # A form has blanks, and no nulls.
            field["anyOf"][-1] = {"type": "string", "maxLength": 0}
            del field["default"]
        field["examples"] = [examples.get(name, field.get("default", ""))]
    by_address = {
        **options,
        "title": "SubmissionByAddress",
        "description": "Where the recording is, and how to separate it.",
        "required": ["audio_url"],
        "properties": {**_ENVELOPE, **options["properties"]},
        "examples": [{"audio_url": _ENVELOPE["audio_url"]["examples"][0]}],
    }
    content = {
        "multipart/form-data": {"schema": schema},
        "application/json": {"schema": by_address},
    }
    return {"required": True, "content": content}


def _submission(fields: Fields, backend: Backend) -> Submission:
    audio, references = _files(fields, "audio"), _files(fields, "references")
    urls = _addresses(fields, "audio_url")
    others = fields.keys() - {*get_args(Role), *_ENVELOPE}
    options = parse_options({name: _one(fields, name) for name in fields if name in others})
    if not audio and not urls:
        detail = "Send the recording in the field `audio`, or its address in `audio_url`."
        raise InputError("missing_audio", detail)
    if audio and urls:
        raise InputError("invalid_option", "audio_url: Send either that or `audio`")
    if len(urls) > (most := MAX_FILES if options.join else backend.settings.max_channels):
        raise InputError("invalid_option", f"audio_url: Give at most {most}")
    for name in ("activity", "webhook_url"):
        _one(fields, name)
    activity, webhook_url = _files(fields, "activity"), _addresses(fields, "webhook_url")
    envelope = Envelope(urls or None, next(iter(webhook_url), None), _metadata(fields))
    return Submission(audio, references, next(iter(activity), None), options, envelope)


def _filled(fields: Fields, name: str) -> list[object]:
    """A form has blanks where JSON has nulls."""
    return [value for value in fields.get(name, []) if value not in ("", None)]


def _one(fields: Fields, name: str) -> object:
    if len(fields.get(name, [])) > 1:
        raise InputError("invalid_option", f"{name}: Send it only once")
    return next(iter(_filled(fields, name)), None)


def _files(fields: Fields, role: Role) -> list[AudioFile]:
    parts = _filled(fields, role)
    if len(files := [part for part in parts if isinstance(part, AudioFile)]) < len(parts):
        raise InputError("not_a_file", f"{role} must be a file in a form, as in -F {role}=@FILE.")
    return files


def _addresses(fields: Fields, name: str) -> list[str]:
    values = _filled(fields, name)
    if values and None in fields[name]:  # The files' numbers would shift.
        raise InputError("invalid_option", f"{name}: The list has a null")
    if len(texts := [each.strip() for each in values if isinstance(each, str)]) < len(values):
        raise InputError("invalid_option", f"{name}: An address is text")
    return texts


def _metadata(fields: Fields) -> Metadata | None:
    if (value := _one(fields, "metadata")) is None:
        return None
    if isinstance(value, dict):  # Through text, which bounds it and finds numbers past a float.
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    fits = isinstance(value, str) and len(value.encode()) <= MAX_FIELD_BYTES
    if not fits or (metadata := json_object(str(value))) is None:
        detail = f"metadata: Give a JSON object of at most {MAX_FIELD_BYTES} bytes"
        raise InputError("invalid_option", detail)
    return metadata
