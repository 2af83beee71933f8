"""The routes that make, show, change and end jobs."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from unmingle.base.errors import UnmingleError
from unmingle.jobs import intake
from unmingle.jobs.record import UNFINISHED, Job
from unmingle.jobs.replies import reply_for
from unmingle.schema.job import SEPARATIONS, Separation, SeparationList, Status
from unmingle_app.http.concurrency import in_own_thread
from unmingle_app.http.dependencies import (
    AppState,
    JobId,
    Owner,
    RequestedJob,
    Service,
    SucceededJob,
)
from unmingle_app.http.form import declared_length, read_submission, request_body
from unmingle_app.http.json_body import read_json
from unmingle_app.http.long_polling import MAX_WAIT_SECONDS, preferred_wait
from unmingle_app.http.renaming import Renaming
from unmingle_app.http.rerunning import changed, changes_body

router = APIRouter(prefix=SEPARATIONS, tags=["Jobs"])

Prefer = Annotated[
    str,
    Header(
        description=f"`wait=N` waits up to N s (at most {MAX_WAIT_SECONDS}) for the job to end.",
        examples=["wait=60"],
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        pattern=r"^[ -~]{1,255}$",
        description="Any name for this request. Repeating both gives the same job, not a new one.",
    ),
]


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": request_body()},
    response_description="The new job",
)
async def create_separation(
    request: Request,
    response: Response,
    service: Service,
    owner: Owner,
    prefer: Prefer = "",
    idempotency_key: IdempotencyKey = None,
) -> Separation:
    """Queue a recording, sent as a form or by its address. `Location` is the job's address."""
    backend = service.backend
    with service.uploads.acquire(owner):
        length = declared_length(request, backend.settings)
        await run_in_threadpool(intake.check_room, backend, owner, idempotency_key, length)
        async with read_submission(request, backend) as form:
            upload = form.audio, form.references, form.options, idempotency_key, form.activity
            job = await in_own_thread(
                partial(intake.accept, backend, service.queue, owner, *upload, form.envelope)
            )
    return await _accepted(request, response, service, job, prefer)


@router.post(
    "/{id}/rerun",
    status_code=202,
    openapi_extra={"requestBody": changes_body()},
    response_description="The new job",
)
async def rerun_separation(
    request: Request,
    response: Response,
    service: Service,
    job: RequestedJob,
    prefer: Prefer = "",
    idempotency_key: IdempotencyKey = None,
) -> Separation:
    """Queue a job's recording again as a new job, with no upload and some options changed."""
    with service.uploads.acquire(job.owner):
        options = changed(job.requested_options, await read_json(request, service.backend.settings))
        rerun = partial(intake.rerun, service.backend, service.queue, job, options, idempotency_key)
        job = await in_own_thread(rerun)
    return await _accepted(request, response, service, job, prefer)


@router.get("", response_description="A page of jobs")
def list_separations(
    service: Service,
    owner: Owner,
    status: Annotated[Status | None, Query(description="Only jobs with this status.")] = None,
    limit: Annotated[int, Query(ge=1, le=200, description="The most jobs on a page.")] = 50,
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}$", description="A page's `next_cursor`.")
    ] = None,
) -> SeparationList:
    """List jobs, newest first."""
    before = int(cursor) if cursor else None
    jobs = service.backend.store.newest(owner, limit + 1, status=status, before=before)
    return SeparationList(
        items=[service.reply_for(job) for job in jobs[:limit]],
        next_cursor=str(jobs[limit - 1].number) if len(jobs) > limit else None,
    )


@router.get("/{id}", response_description="The job")
async def get_separation(
    request: Request, service: Service, owner: Owner, job_id: JobId, prefer: Prefer = ""
) -> Separation:
    """Show a job."""
    reply = await run_in_threadpool(service.read, owner, job_id)
    return await _after_waiting(request, service, owner, reply, prefer)


@router.patch(
    "/{id}", openapi_extra={"requestBody": Renaming.request_body()}, response_description="The job"
)
async def rename_sources(
    request: Request, service: Service, owner: Owner, job: SucceededJob
) -> Separation:
    """Name the talkers, for the metrics, the turns, the RTTM, the labels and the downloads."""
    body = await read_json(request, service.backend.settings)
    names = Renaming.parse(body, sources=len(job.images))
    renamed = await run_in_threadpool(service.backend.store.rename, owner, job.id, names)
    return reply_for(renamed, None, service.prefix)


@router.post("/{id}/cancel", response_description="The job")
def cancel_separation(service: Service, owner: Owner, job_id: JobId) -> Separation:
    """Stop a job. One that has ended stays as it is, so this is safe to repeat."""
    return service.reply_for(service.backend.store.cancel(owner, job_id))


@router.delete("/{id}", status_code=204, response_description="It is erased")
def delete_separation(service: Service, owner: Owner, job_id: JobId) -> None:
    """Stop a job, and erase it with its uploads and results."""
    intake.erase(service.backend, owner, job_id)


async def _accepted(
    request: Request, response: Response, service: AppState, job: Job, prefer: str
) -> Separation:
    response.headers["Location"] = f"{service.prefix}{SEPARATIONS}/{job.id}"
    # The job is safe now, so no refusal to wait and no outage may make its sender doubt that.
    reply = reply_for(job, None, service.prefix)
    with suppress(UnmingleError, SQLAlchemyError):
        reply = await run_in_threadpool(service.reply_for, job)
        reply = await _after_waiting(request, service, job.owner, reply, prefer)
    return reply


async def _after_waiting(
    request: Request, service: AppState, owner: str, reply: Separation, prefer: str
) -> Separation:
    if reply.status not in UNFINISHED or not (seconds := preferred_wait(prefer)):
        return reply
    with service.watchers.acquire(owner):
        await service.long_poller.hold(request, reply.id, seconds)
    return await run_in_threadpool(service.read, owner, reply.id)
