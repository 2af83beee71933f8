"""The web page's files, and the policy that confines it to this service."""

from hashlib import sha256
from pathlib import Path

from fastapi import APIRouter, Request, Response

from unmingle_app.http.download import is_cached
from unmingle_app.http.proxies import with_prefix

_FOLDER = Path(__file__).parents[1] / "page"

_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}

FILES = {
    "/" if file.suffix == ".html" else f"/page/{file.relative_to(_FOLDER).as_posix()}": file
    for file in _FOLDER.rglob("*")
    if file.suffix in _MEDIA_TYPES
}
"""Every file that is served, by its address. A request's path is never joined to a folder."""

POLICY = "; ".join(
    [
        "default-src 'none'",
        *(f"{kind}-src 'self'" for kind in ("connect", "font", "img", "script", "style")),
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    ]
)

router = APIRouter(include_in_schema=False)


def get_file(request: Request) -> Response:
    file = FILES[request.scope["path"]]
    content = file.read_bytes()
    if file.suffix == ".html":
        content = with_prefix(content, request.app.state.service.prefix)
    headers = {
        "Cache-Control": "no-cache",
        "Content-Security-Policy": POLICY,
        "ETag": f'"{sha256(content + POLICY.encode()).hexdigest()}"',
    }
    if is_cached(request, headers["ETag"]):
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=_MEDIA_TYPES[file.suffix], headers=headers)


for address in FILES:
    router.add_api_route(address, get_file)
