"""What a route is given: the process's state, who is asking, and the job in the path."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Path, Request

from unmingle.base.errors import UnmingleError
from unmingle.jobs.backend import Backend
from unmingle.jobs.queue import Queue
from unmingle.jobs.record import UNFINISHED, Job
from unmingle.jobs.replies import reply_for
from unmingle.jobs.sessions import SessionStore
from unmingle.jobs.store import not_found
from unmingle.schema.job import Separation, Status
from unmingle_app.http.auth import Caller
from unmingle_app.http.concurrency import ConcurrencyLimit
from unmingle_app.http.keys import Keyring
from unmingle_app.http.long_polling import LongPoller
from unmingle_app.http.readiness import Readiness


class AppState:
    """What the requests of one API process share."""

    def __init__(self, backend: Backend, queue: Queue) -> None:
        settings = backend.settings
        self.backend = backend
        self.queue = queue
        self.keyring = Keyring.parse(settings.api_keys)
        self.sessions = SessionStore(backend.engine)
        self.prefix = settings.prefix
        self.long_poller = LongPoller(backend.store)
        self.uploads = ConcurrencyLimit("uploads", settings.max_uploads)
        self.downloads = ConcurrencyLimit("downloads", settings.max_downloads)
        self.watchers = ConcurrencyLimit("waits and event streams", settings.max_watchers)
        self.readiness = Readiness(
            {
                "database": backend.check_database,
                "storage": backend.check_storage,
                "disk": backend.check_disk,
                "broker" if settings.broker_url else "workers": queue.check,
            }
        )

    def reply_for(self, job: Job) -> Separation:
        """A job as replies show it, with its present position in the queue."""
        return reply_for(job, self.backend.store.position(job), self.prefix)

    def read(self, owner: str, job_id: str) -> Separation:
        return self.reply_for(self.backend.store.get(owner, job_id))


async def _state(request: Request) -> AppState:
    state: AppState = request.app.state.service
    return state


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller  # AuthMiddleware sets it on every private route.
    return caller


async def _owner(request: Request) -> str:
    return (await _caller(request)).owner


async def _job_id(job_id: Annotated[str, Path(alias="id", description="The job's id.")]) -> str:
    if not re.fullmatch(r"[0-9a-f]{32}", job_id):  # PostgreSQL takes a NUL in text for a fault.
        raise not_found()
    return job_id


Service = Annotated[AppState, Depends(_state)]
CurrentCaller = Annotated[Caller, Depends(_caller)]
Owner = Annotated[str, Depends(_owner)]
JobId = Annotated[str, Depends(_job_id)]


def _job(service: Service, owner: Owner, job_id: JobId) -> Job:
    return service.backend.store.get(owner, job_id)


RequestedJob = Annotated[Job, Depends(_job)]


async def _succeeded(job: RequestedJob) -> Job:
    if job.status is not Status.SUCCEEDED:
        advice = "Wait for it to succeed." if job.status in UNFINISHED else "Send a new one."
        raise UnmingleError("no_results", f"The job's status is {job.status}. {advice}")
    return job


SucceededJob = Annotated[Job, Depends(_succeeded)]


async def limit_downloads(service: Service, owner: Owner) -> AsyncIterator[None]:
    """The request counts until its reply has been sent."""
    with service.downloads.acquire(owner):
        yield


async def limit_watchers(service: Service, owner: Owner) -> AsyncIterator[None]:
    with service.watchers.acquire(owner):
        yield
