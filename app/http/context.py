"""What a route is given: the parts of the service, who is asking, and the job in the path."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request

from app.http.waiting import WaitingRoom
from unmingle.jobs.backend import Backend
from unmingle.jobs.queue import Queue
from unmingle.jobs.record import LOCAL_OWNER, Job


@dataclass(frozen=True)
class Parts:
    backend: Backend
    queue: Queue
    waiting_room: WaitingRoom


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


async def _owner() -> str:
    return LOCAL_OWNER


Service = Annotated[Parts, Depends(_parts)]
Owner = Annotated[str, Depends(_owner)]
JobId = Annotated[str, Path(alias="id", description="The job's id.")]


def _job(service: Service, owner: Owner, job_id: JobId) -> Job:
    return service.backend.store.get(owner, job_id)


NamedJob = Annotated[Job, Depends(_job)]
