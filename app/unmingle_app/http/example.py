"""The routes that serve a recording to try."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response

from unmingle.base.errors import UnmingleError
from unmingle.example import MIXTURE, SOURCES
from unmingle.jobs.storage import FileStorage
from unmingle_app.http.dependencies import limit_downloads
from unmingle_app.http.download import download, download_replies

router = APIRouter(prefix="/v1/example", tags=["Example"], dependencies=[Depends(limit_downloads)])

_FILES = FileStorage(MIXTURE.parent)


@router.head("", include_in_schema=False)
@router.get("", response_class=Response, responses=download_replies("flac"))
def get_example(request: Request) -> Response:
    """Download a short conversation of three over a fan, in stereo, to send as `audio`."""
    return download(request, _FILES, MIXTURE.name, MIXTURE.name, edition=request.app.version)


@router.head("/sources/{n}", include_in_schema=False)
@router.get("/sources/{n}", response_class=Response, responses=download_replies("flac"))
def get_example_source(
    request: Request, n: Annotated[int, Path(description="The voice, from 1.", examples=[1])]
) -> Response:
    """Download the true image of one of the example's voices, to send as `references`."""
    if not 1 <= n <= len(SOURCES):
        raise UnmingleError("source_not_found", f"The example has sources 1 to {len(SOURCES)}.")
    name = SOURCES[n - 1].name
    return download(request, _FILES, name, name, edition=request.app.version)
