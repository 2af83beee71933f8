"""What a route is given: the parts of the service, who is asking, and the job in the path."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Path, Request

from unmingle.jobs.backend import Backend
from unmingle.jobs.queue import Queue
from unmingle.jobs.record import Job
from unmingle.jobs.sessions import SessionStore
from unmingle.jobs.store import not_found
from unmingle_app.http.guard import Caller
from unmingle_app.http.keys import Keyring
from unmingle_app.http.readiness import Readiness
from unmingle_app.http.schemas import Separation
from unmingle_app.http.seats import Seats
from unmingle_app.http.waiting import WaitingRoom


class Parts:
    """What the requests of one API process share."""

    def __init__(self, backend: Backend, queue: Queue) -> None:
        settings = backend.settings
        self.backend = backend
        self.queue = queue
        self.keyring = Keyring.parse(settings.api_keys)
        self.sessions = SessionStore(backend.engine)
        self.prefix = settings.path_prefix.rstrip("/")
        """What goes before every path in a reply."""
        self.waiting_room = WaitingRoom(backend.store)
        self.uploads = Seats("uploads", settings.max_uploads)
        self.downloads = Seats("downloads", settings.max_downloads)
        self.watchers = Seats("waits and event streams", settings.max_watchers)
        self.readiness = Readiness(
            {
                "database": backend.check_database,
                "storage": backend.check_storage,
                "disk": backend.check_disk,
                "broker" if settings.broker_url else "workers": queue.check,
            }
        )

    def shown(self, job: Job) -> Separation:
        """A job as replies show it, with its present place in the queue."""
        return Separation.of(job, self.backend.store.position(job), self.prefix)

    def read(self, owner: str, job_id: str) -> Separation:
        return self.shown(self.backend.store.get(owner, job_id))


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller  # The guard lets nobody else reach a private route.
    return caller


async def _owner(request: Request) -> str:
    return (await _caller(request)).owner


async def _job_id(job_id: Annotated[str, Path(alias="id", description="The job's id.")]) -> str:
    if not re.fullmatch(r"[0-9a-f]{32}", job_id):  # PostgreSQL takes a NUL in text for a fault.
        raise not_found()
    return job_id


Service = Annotated[Parts, Depends(_parts)]
Asking = Annotated[Caller, Depends(_caller)]
Owner = Annotated[str, Depends(_owner)]
JobId = Annotated[str, Depends(_job_id)]


def _job(service: Service, owner: Owner, job_id: JobId) -> Job:
    return service.backend.store.get(owner, job_id)


NamedJob = Annotated[Job, Depends(_job)]


async def download_seat(service: Service, owner: Owner) -> AsyncIterator[None]:
    """Held until the reply has been sent, as is a watcher's."""
    with service.downloads.taken(owner):
        yield


async def watcher_seat(service: Service, owner: Owner) -> AsyncIterator[None]:
    with service.watchers.taken(owner):
        yield
