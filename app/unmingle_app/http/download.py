"""Serving one stored file, with the ranges and conditions of RFC 9110."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from unmingle.jobs.storage import CHUNK_BYTES, Storage
from unmingle_app.http.concurrency import streamed
from unmingle_app.http.problems import Problem

_MEDIA_TYPES = {"wav": "audio/wav", "flac": "audio/flac", "mp3": "audio/mpeg", "png": "image/png"}


def download_replies(*suffixes: str) -> dict[int | str, dict[str, Any]]:
    """What `download` answers for such files, as OpenAPI describes it."""
    content: dict[str, Any] = {_MEDIA_TYPES[suffix]: {} for suffix in suffixes}
    return {
        200: {"description": "The file", "content": content},
        206: {"description": "The range that was asked for", "content": content},
        304: {"description": "The ETag matches"},
    }


def attachment(name: str, disposition: str = "attachment") -> dict[str, str]:
    """The header that names a download. The name is one of ours, never a user's."""
    return {"Content-Disposition": f'{disposition}; filename="{name}"'}


def chunks(storage: Storage, key: str, span: range) -> Iterator[bytes]:
    with storage.open(key) as stream:
        stream.seek(span.start)
        for start in span[::CHUNK_BYTES]:
            yield stream.read(min(CHUNK_BYTES, span.stop - start))


def download(
    request: Request, storage: Storage, key: str, disposition: str = "attachment", edition: str = ""
) -> Response:
    """The file under a key. Within an edition its content never changes, so these give the ETag."""
    size = storage.size(key)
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
        return problem.response({"Content-Range": f"bytes */{size}"})

    path = PurePosixPath(key)
    headers |= {"Content-Length": str(len(span)), **attachment(path.name, disposition)}
    body = () if request.method == "HEAD" else streamed(chunks(storage, key, span))
    return StreamingResponse(body, status, headers, _MEDIA_TYPES[path.suffix[1:]])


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
