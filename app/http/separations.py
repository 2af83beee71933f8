"""The routes that make, show and end jobs."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.http.context import JobId, NamedJob, Owner, Service
from app.http.form import read_submission, request_body
from app.http.schemas import SEPARATIONS, Separation, SeparationList
from app.http.waiting import MAX_WAIT_SECONDS, preferred_wait
from unmingle.jobs import intake
from unmingle.jobs.record import Status

router = APIRouter(prefix=SEPARATIONS, tags=["Jobs"])

Prefer = Annotated[
    str,
    Header(
        description=f"`wait=N` waits up to N s (at most {MAX_WAIT_SECONDS}) for the job to end."
    ),
]


@router.post("", status_code=202, openapi_extra={"requestBody": request_body()})
async def create_separation(
    request: Request, response: Response, service: Service, owner: Owner, prefer: Prefer = ""
) -> Separation:
    """Queue a recording for separation. `Location` is the job's address."""
    backend = service.backend
    await run_in_threadpool(intake.check_room, backend, owner)
    async with read_submission(request, backend.settings.max_request_bytes) as form:
        job = await run_in_threadpool(
            intake.accept, backend, service.queue, owner, form.audio, form.references, form.options
        )
    response.headers["Location"] = f"{SEPARATIONS}/{job.id}"
    return Separation.of(await service.waiting_room.wait(job, preferred_wait(prefer)))


@router.get("")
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
        items=[Separation.of(job) for job in jobs[:limit]],
        next_cursor=str(jobs[limit - 1].number) if len(jobs) > limit else None,
    )


@router.get("/{id}")
async def get_separation(service: Service, job: NamedJob, prefer: Prefer = "") -> Separation:
    """Show a job."""
    return Separation.of(await service.waiting_room.wait(job, preferred_wait(prefer)))


@router.post("/{id}/cancel")
def cancel_separation(service: Service, owner: Owner, job_id: JobId) -> Separation:
    """Stop a job. One that has ended stays as it is, so this is safe to repeat."""
    return Separation.of(service.backend.store.cancel(owner, job_id))


@router.delete("/{id}", status_code=204)
def delete_separation(service: Service, owner: Owner, job_id: JobId) -> None:
    """Stop a job, and erase it with its uploads and results."""
    intake.erase(service.backend, owner, job_id)
