"""The routes that serve what a job made."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.responses import StreamingResponse

from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import UNFINISHED, Job, Status
from unmingle.output.results import METRICS
from unmingle.schema.metrics import Metrics
from unmingle.schema.previews import is_preview
from unmingle_app.http.archive import Entry, zipped
from unmingle_app.http.concurrency import streamed
from unmingle_app.http.dependencies import RequestedJob, Service, limit_downloads
from unmingle_app.http.download import attachment, chunks, download, download_replies
from unmingle_app.http.schemas import SEPARATIONS, background, images

router = APIRouter(prefix=SEPARATIONS, tags=["Results"], dependencies=[Depends(limit_downloads)])


async def _succeeded(job: RequestedJob) -> Job:
    if job.status is not Status.SUCCEEDED:
        advice = "Wait for it to succeed." if job.status in UNFINISHED else "Send a new one."
        raise UnmingleError("no_results", f"The job's status is {job.status}. {advice}")
    return job


SucceededJob = Annotated[Job, Depends(_succeeded)]


@router.head("/{id}/sources/{n}", include_in_schema=False)
@router.get("/{id}/sources/{n}", response_class=Response, responses=download_replies("wav", "flac"))
def get_source(
    request: Request,
    service: Service,
    job: SucceededJob,
    n: Annotated[int, Path(description="The source's index, from 1.", examples=[1])],
) -> Response:
    """Download one source as the microphones heard it. Honours HEAD, Range and ETags."""
    names = images(job)
    if n not in names:
        raise UnmingleError("source_not_found", f"The job has sources 1 to {len(names)}.")
    return download(request, service.backend.storage, job.result_key(names[n]))


@router.head("/{id}/background", include_in_schema=False)
@router.get("/{id}/background", response_class=Response, responses=download_replies("wav", "flac"))
def get_background(request: Request, service: Service, job: SucceededJob) -> Response:
    """Download all that is no talker: noise, hum and room tone. Honours HEAD, Range and ETags."""
    if (name := background(job)) is None:
        raise UnmingleError("source_not_found", "The job has no background.")
    return download(request, service.backend.storage, job.result_key(name))


@router.get("/{id}/metrics", responses={200: {"description": "The metrics", "model": Metrics}})
def get_metrics(service: Service, job: SucceededJob) -> Response:
    """Show diagnostics and timings, and scores if references were sent."""
    with service.backend.storage.open(job.result_key(METRICS)) as stream:
        return Response(stream.read(), media_type="application/json")


@router.get(
    "/{id}/archive",
    response_class=Response,
    responses={200: {"description": "The zip", "content": {"application/zip": {}}}},
)
def get_archive(service: Service, job: SucceededJob) -> Response:
    """Download a zip of the tracks, the metrics, the mixing model and who spoke when."""
    storage = service.backend.storage

    def entry(name: str) -> Entry:
        key = job.result_key(name)
        size = storage.size(key)
        return Entry(name, size, chunks(storage, key, range(size)), job.created_at)

    # Sized before the reply starts, so that a missing file is a problem and not a broken 200.
    entries = [entry(name) for name in job.results if not is_preview(name)]
    return StreamingResponse(
        streamed(zipped(entries)), media_type="application/zip", headers=attachment(f"{job.id}.zip")
    )
