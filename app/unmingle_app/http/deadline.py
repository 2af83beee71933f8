"""A 503 in place of silence when the database or the storage is frozen, and so refuses nothing."""

import asyncio
from dataclasses import dataclass

from anyio import CancelScope
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unmingle.schema.problem import Problem
from unmingle_app.http.long_polling import preferred_wait
from unmingle_app.http.problems import response

REPLY_SECONDS = 15.0


@dataclass
class DeadlineMiddleware:
    """ASGI middleware that bounds the time until a reply starts, beyond any wait asked for.

    The clock stops when an upload begins, because storing gigabytes takes what it takes.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False
        work = CancelScope()

        # A task of its own, because a route that waits for a thread can't be interrupted.
        async def refuse() -> None:
            nonlocal refused
            prefer = Headers(scope=scope).get("prefer", "")
            await asyncio.sleep(REPLY_SECONDS + preferred_wait(prefer))
            refused = True
            detail = "The database or the storage doesn't answer. Retry later."
            await response(Problem.of("unavailable", detail))(scope, receive, send)
            work.cancel()

        async def read() -> Message:
            if scope["method"] == "POST":
                clock.cancel()
            return await receive()

        async def reply(message: Message) -> None:
            if not refused:
                clock.cancel()
                await send(message)

        clock = asyncio.create_task(refuse())
        try:
            with work:
                await self.app(scope, read, reply)
        finally:
            clock.cancel()
