"""A job's progress as server-sent events."""

import time
from collections.abc import AsyncIterator

from fastapi import APIRouter, Depends, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from sqlalchemy.exc import SQLAlchemyError

from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import UNFINISHED
from unmingle.schema.job import SEPARATIONS, Separation
from unmingle_app.http.auth import Caller
from unmingle_app.http.dependencies import AppState, CurrentCaller, JobId, Service, limit_watchers
from unmingle_app.http.problems import describe

router = APIRouter(prefix=SEPARATIONS, tags=["Jobs"])

MEDIA_TYPE = "text/event-stream"
REFRESH_SECONDS = 0.5
KEEPALIVE_SECONDS = 15
STREAM_SECONDS = 300
"""When a stream ends even if its job hasn't. A browser then reconnects, and is checked again."""


@router.get(
    "/{id}/events",
    dependencies=[Depends(limit_watchers)],
    response_class=Response,
    responses={200: {"description": "Events", "content": {MEDIA_TYPE: {}}}},
)
def get_events(service: Service, caller: CurrentCaller, job_id: JobId) -> Response:
    """Send the job as it is, then whenever it changes, until it ends."""
    # Read before the reply starts, so that a refusal has its own status.
    first = service.read(caller.owner, job_id)
    unbuffered = {"X-Accel-Buffering": "no"}
    return StreamingResponse(_events(service, caller, first), 200, unbuffered, MEDIA_TYPE)


async def _events(service: AppState, caller: Caller, reply: Separation) -> AsyncIterator[bytes]:
    poller = service.long_poller
    began = sent_at = time.monotonic()
    yield format_sse_event(data_str=reply.model_dump_json())
    while reply.status in UNFINISHED and not poller.closed:
        await poller.wait(reply.id, REFRESH_SECONDS)
        try:
            current = await run_in_threadpool(_read_again, service, caller, reply.id)
        except (UnmingleError, SQLAlchemyError) as error:
            yield format_sse_event(event="problem", data_str=describe(error).model_dump_json())
            return
        now = time.monotonic()
        if current != reply:
            reply, sent_at = current, now
            yield format_sse_event(data_str=reply.model_dump_json())
        elif now - sent_at > KEEPALIVE_SECONDS:
            sent_at = now
            yield format_sse_event(comment="waiting")
        if now - began > STREAM_SECONDS:
            return


def _read_again(service: AppState, caller: Caller, job_id: str) -> Separation:
    if caller.token and not service.sessions.is_open(caller.token):
        raise UnmingleError("unauthorized", "The session has ended. Sign in again.")
    return service.read(caller.owner, job_id)
