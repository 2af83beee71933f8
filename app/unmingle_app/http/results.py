"""The routes that serve what a job made."""

from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.responses import StreamingResponse

from unmingle.base.errors import UnmingleError
from unmingle.output.results import METRICS, is_result, own_file_names, own_files
from unmingle.schema.job import SEPARATIONS
from unmingle.schema.metrics import Metrics
from unmingle_app.http.archive import Entry, zipped
from unmingle_app.http.concurrency import streamed
from unmingle_app.http.dependencies import Service, SucceededJob, limit_downloads
from unmingle_app.http.download import attachment, download, download_name, download_replies
from unmingle_app.http.renaming import renamed_reports, stored_report

router = APIRouter(prefix=SEPARATIONS, tags=["Results"], dependencies=[Depends(limit_downloads)])


@router.head("/{id}/sources/{n}", include_in_schema=False)
@router.get("/{id}/sources/{n}", response_class=Response, responses=download_replies("wav", "flac"))
def get_source(
    request: Request,
    service: Service,
    job: SucceededJob,
    n: Annotated[int, Path(description="The source's index, from 1.", examples=[1])],
) -> Response:
    """Download one source as the microphones heard it. Honours HEAD, Range and ETags."""
    if n not in job.images:
        raise UnmingleError("source_not_found", f"The job has sources 1 to {len(job.images)}.")
    stored = PurePosixPath(job.images[n])
    name = download_name(job, job.name_of(n) or stored.stem) + stored.suffix
    return download(request, service.backend.storage, job.result_key(stored.name), name)


@router.head("/{id}/background", include_in_schema=False)
@router.get("/{id}/background", response_class=Response, responses=download_replies("wav", "flac"))
def get_background(request: Request, service: Service, job: SucceededJob) -> Response:
    """Download all that is no talker: noise, hum and room tone. Honours HEAD, Range and ETags."""
    if (name := job.background) is None:
        raise UnmingleError("source_not_found", "The job has no background.")
    return download(
        request, service.backend.storage, job.result_key(name), download_name(job, name)
    )


@router.head("/{id}/files/{n}", include_in_schema=False)
@router.get("/{id}/files/{n}", response_class=Response, responses=download_replies("wav", "flac"))
def get_own_file(
    request: Request,
    service: Service,
    job: SucceededJob,
    n: Annotated[int, Path(description="The input file, from 1.", examples=[1])],
) -> Response:
    """Download an input file without its bleed, in its own name and format. Needs `own`."""
    if not 1 <= n <= len(stored := own_files(job.results)):
        detail = "With microphone=own, a job has one such file for each that was sent."
        raise UnmingleError("source_not_found", detail)
    name = own_file_names(job.uploads["audio"], stored)[n - 1]
    return download(request, service.backend.storage, job.result_key(stored[n - 1]), name)


@router.get("/{id}/metrics", responses={200: {"description": "The metrics", "model": Metrics}})
def get_metrics(service: Service, job: SucceededJob) -> Response:
    """Show diagnostics and timings, and scores if references were sent."""
    storage = service.backend.storage
    content = renamed_reports(storage, job).get(METRICS) or stored_report(storage, job, METRICS)
    return Response(content, media_type="application/json")


@router.get(
    "/{id}/archive",
    response_class=Response,
    responses={200: {"description": "The zip", "content": {"application/zip": {}}}},
)
def get_archive(service: Service, job: SucceededJob) -> Response:
    """Download a zip of the tracks, the metrics, the mixing model and who spoke when."""
    storage = service.backend.storage
    renamed = renamed_reports(storage, job)

    def entry(name: str) -> Entry:
        if name in renamed:
            return Entry(name, len(renamed[name]), [renamed[name]], job.created_at)
        key = job.result_key(name)
        size = storage.size(key)
        return Entry(name, size, storage.read(key, range(size)), job.created_at)

    # Sized before the reply starts, so that a missing file is a problem and not a broken 200.
    entries = [entry(name) for name in job.results if is_result(name)]
    headers = attachment(f"{download_name(job)}.zip")
    return StreamingResponse(streamed(zipped(entries)), 200, headers, "application/zip")
