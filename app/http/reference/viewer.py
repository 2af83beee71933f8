"""`/docs`: Swagger UI, from this installation alone."""

from pathlib import Path

import fastapi_offline
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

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


async def get_reference(request: Request) -> Response:
    return FileResponse(FILES[request.scope["path"]], headers={"Content-Security-Policy": _POLICY})


router = APIRouter(include_in_schema=False)
for path in FILES:
    router.add_api_route(path, get_reference)
