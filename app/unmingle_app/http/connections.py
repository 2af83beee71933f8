"""Dropping clients that hold a connection and do nothing with it.

uvicorn times only the silence after a reply. It would wait for good on headers that trickle in,
on the rest of a body that was refused, and on a client that doesn't read.
"""

import asyncio
import resource
from contextlib import suppress

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from unmingle_app.http.peers import Peer

MAX_IDLE_CONNECTIONS = 1000


def bounded_protocol(idle_seconds: float, keep_alive_seconds: float) -> type[asyncio.Protocol]:
    """HTTP/1.1 as uvicorn speaks it, with deadlines. h11 itself caps the size of the headers.

    Each request has its connection's `Peer` as `request.state.peer`.
    """
    # Anyone can open these, key or no key, so the oldest makes way when there are too many.
    idle: dict[asyncio.Transport, asyncio.TimerHandle] = {}

    def forget(transport: asyncio.Transport) -> None:
        if deadline := idle.pop(transport, None):
            deadline.cancel()

    class Bounded(H11Protocol):
        _unread: asyncio.TimerHandle | None = None
        _between_requests = False

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self.app_state = {**self.app_state, "peer": Peer(transport.get_extra_info("socket"))}
            self._drop_in(idle_seconds)

        def data_received(self, data: bytes) -> None:
            if self._between_requests:
                self._between_requests = False
                self._drop_in(idle_seconds)
            super().data_received(data)
            self._update_deadline()

        def on_response_complete(self) -> None:
            self._drop_in(idle_seconds)
            super().on_response_complete()
            self._update_deadline()

        def _update_deadline(self) -> None:
            """Half a request leaves it as it is, so that trickling gains no time."""
            if self.cycle is not None and not self.cycle.response_complete:
                forget(self.transport)
            elif self.conn.their_state is h11.IDLE and not self.conn.trailing_data[0]:
                self._between_requests = True
                self._drop_in(keep_alive_seconds)

        def pause_writing(self) -> None:
            super().pause_writing()
            self._unread = self.loop.call_later(idle_seconds, self.transport.abort)

        def resume_writing(self) -> None:
            super().resume_writing()
            if self._unread:
                self._unread.cancel()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            forget(self.transport)
            if self._unread:
                self._unread.cancel()

        def _drop_in(self, seconds: float) -> None:
            forget(self.transport)
            if len(idle) >= MAX_IDLE_CONNECTIONS:
                oldest = next(iter(idle))
                forget(oldest)
                oldest.abort()
            idle[self.transport] = self.loop.call_later(seconds, self.transport.abort)

    return Bounded


def allow_open_files(wanted: int = 65536) -> None:
    """Raise the soft limit, often 1,024, which idle connections alone could reach."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < allowed:
        with suppress(ValueError):  # macOS has a lower cap than its hard limit says.
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
