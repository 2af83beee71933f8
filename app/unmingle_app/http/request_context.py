"""What surrounds every request: an id, a line in the log, safe headers, and a 500 for any fault."""

import logging
import re
import time
from dataclasses import dataclass
from uuid import uuid4

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unmingle.jobs.logs import event, log_fields
from unmingle.schema.job import SEPARATIONS
from unmingle_app.http.problems import describe, response

logger = logging.getLogger(__name__)

_DEFAULT_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    # Or another page could play a recording in an audio element.
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Frame-Options": "DENY",
}


@dataclass
class RequestContext:
    """ASGI middleware. It logs no query and no header but the request's id, so never a key."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()
        request_id = Headers(scope=scope).get("x-request-id", "")
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", request_id):
            request_id = uuid4().hex
        status, location = None, ""

        async def reply(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in {**_DEFAULT_HEADERS, "X-Request-Id": request_id}.items():
                    headers.setdefault(name, value)
                status, location = message["status"], headers.get("location", "")
            await send(message)

        with log_fields(request_id=request_id, **_job_in(scope["path"])):
            try:
                await self.app(scope, receive, reply)
            except Exception as error:
                logger.exception("The request broke off", extra=event("request_crashed"))
                if status is None:  # If not, the server cuts the connection: no reply looks whole.
                    await response(describe(error))(scope, receive, reply)
            caller = scope.get("state", {}).get("caller")
            fields = dict(
                _job_in(location),
                owner=caller and caller.owner,
                client=scope["client"] and scope["client"][0],
                status=status,
                seconds=round(time.perf_counter() - began, 4),
            )
            path = scope["path"][:200]
            logger.info("%s %s", scope["method"], path, extra=event("request_finished", **fields))


def _job_in(path: str) -> dict[str, str]:
    match = re.search(rf"{SEPARATIONS}/(?P<job_id>[0-9a-f]{{32}})", path)
    return match.groupdict() if match else {}
