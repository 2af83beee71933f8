"""Serving one stored file, with the ranges and conditions of RFC 9110."""

import re
import unicodedata
from hashlib import sha256
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from unmingle.jobs.record import Job
from unmingle.jobs.storage import Storage
from unmingle.schema.problem import Problem
from unmingle_app.http.concurrency import streamed
from unmingle_app.http.problems import response

_MEDIA_TYPES = {"wav": "audio/wav", "flac": "audio/flac", "mp3": "audio/mpeg", "png": "image/png"}
_MEDIA_TYPES["bin"] = "application/octet-stream"
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069/\\:*?"<>|]')
"""What some file system refuses in a name, or what would disguise one."""
_MAX_STEM, _MAX_BYTES = 60, 240


def download_replies(*suffixes: str) -> dict[int | str, dict[str, Any]]:
    """What `download` answers for such files, as OpenAPI describes it."""
    content: dict[str, Any] = {_MEDIA_TYPES[suffix]: {} for suffix in suffixes}
    return {
        200: {"description": "The file", "content": content},
        206: {"description": "The range that was asked for", "content": content},
        304: {"description": "The ETag matches"},
    }


def download_name(job: Job, what: str = "") -> str:
    """The recording's name, and then what a download holds, without a suffix."""
    recording = PureWindowsPath(job.uploads["audio"][0]).stem[:_MAX_STEM] or "recording"
    return f"{recording}-{what}" if what else recording


def attachment(name: str, disposition: str = "attachment") -> dict[str, str]:
    """The header that names a download (RFC 6266). Some clients read only the plain ASCII name."""
    stem, _, suffix = _UNSAFE.sub("_", name).rpartition(".")
    name = f"{stem.lstrip('. -').encode()[:_MAX_BYTES].decode(errors='ignore') or '_'}.{suffix}"
    letters = (
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    )
    plain = re.sub(r"[^\w .,()+&'=@#!~-]", "_", "".join(letters), flags=re.ASCII)
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return {"Content-Disposition": f'{disposition}; filename="{plain}"{exact}'}


def download(
    request: Request,
    storage: Storage,
    key: str,
    name: str,
    *,
    within: range | None = None,
    disposition: str = "attachment",
    edition: str = "",
) -> Response:
    """The file under a key, or that `within` it, as `name`. The name's suffix gives its type.

    Within an edition its content never changes, so these give the ETag.
    """
    whole = range(storage.size(key)) if within is None else within
    size = len(whole)
    etag = f'"{sha256((edition + key).encode()).hexdigest()[:32]}"'
    headers = {"ETag": etag, "Accept-Ranges": "bytes", "Cache-Control": "private, no-cache"}
    if is_cached(request, etag):
        return Response(status_code=304, headers=headers)

    span = None
    if request.headers.get("if-range", etag) == etag:
        span = requested_span(request.headers.get("range", ""), size)
    if span is None:
        status, span = 200, range(size)
    elif span:
        status, headers["Content-Range"] = 206, f"bytes {span[0]}-{span[-1]}/{size}"
    else:
        problem = Problem.of("range_not_satisfiable", f"Ask for bytes below {size}.")
        return response(problem, {"Content-Range": f"bytes */{size}"})

    headers |= {"Content-Length": str(len(span)), **attachment(name, disposition)}
    stored = whole[span.start : span.stop]
    body = () if request.method == "HEAD" else streamed(storage.read(key, stored))
    media_type = _MEDIA_TYPES.get(name.rpartition(".")[2].lower(), _MEDIA_TYPES["bin"])
    return StreamingResponse(body, status, headers, media_type)


def is_cached(request: Request, etag: str) -> bool:
    """Whether If-None-Match lists the tag, even as a weak one, which a proxy's gzip makes it."""
    known = request.headers.get("if-none-match", "")
    return known == "*" or etag in known


def requested_span(header: str, size: int) -> range | None:
    """The file's bytes that a Range header names. None, to send all, unless it is one range."""
    match = re.fullmatch(r"bytes=([0-9]{0,20})-([0-9]{0,20})", header)
    if match is None or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return range(size)[int(first) : int(last) + 1 if last else None]
