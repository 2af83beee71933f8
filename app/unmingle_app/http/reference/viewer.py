"""`/docs`: Swagger UI, from this installation alone."""

from pathlib import Path

import fastapi_offline
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from unmingle_app.http.proxies import with_prefix

_OURS = Path(__file__).parent
_SWAGGER = Path(fastapi_offline.__file__).with_name("static")

FILES = {
    "/docs": _OURS / "index.html",
    "/docs/start.js": _OURS / "start.js",
    "/docs/swagger-ui-bundle.js": _SWAGGER / "swagger-ui-bundle.js",
    "/docs/swagger-ui.css": _SWAGGER / "swagger-ui.css",
}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data: blob:; media-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def get_reference(request: Request) -> Response:
    file, headers = FILES[request.scope["path"]], {"Content-Security-Policy": _POLICY}
    if file.suffix != ".html":
        return FileResponse(file, headers=headers)
    html = with_prefix(file.read_bytes(), request.app.state.service.prefix)
    return HTMLResponse(html, headers=headers)


router = APIRouter(include_in_schema=False)
for path in FILES:
    router.add_api_route(path, get_reference)
