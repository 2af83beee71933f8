"""Putting the API together and serving it."""

import math
import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from unmingle.base.errors import UnmingleError
from unmingle.jobs.backend import Backend
from unmingle.jobs.queue import Queue
from unmingle.jobs.settings import Settings
from unmingle_app.http import (
    events,
    example,
    page,
    previews,
    problems,
    results,
    separations,
    session,
    status,
)
from unmingle_app.http.connections import allow_open_files, bounded_protocol
from unmingle_app.http.context import Parts
from unmingle_app.http.deadline import Deadline
from unmingle_app.http.exchange import Exchange
from unmingle_app.http.guard import Guard, is_loopback
from unmingle_app.http.keys import HOW_TO_MAKE, Keyring
from unmingle_app.http.peers import working_lookup
from unmingle_app.http.proxies import Normalise
from unmingle_app.http.reference import openapi, viewer

GRACE_SECONDS = 3
"""How long uploads and downloads may hold up a shutdown."""


def create_app(parts: Parts) -> FastAPI:
    app = FastAPI(
        title="unmingle",
        summary="Separates overlapping voices in recordings made with two or more microphones.",
        description=openapi.DESCRIPTION,
        openapi_tags=openapi.TAGS,
        version=version("unmingle"),
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
        servers=[{"url": parts.prefix}] if parts.prefix else None,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # curl would follow no redirect, and print nothing.
    )
    app.state.parts = parts
    app.add_middleware(Guard, parts.keyring, parts.sessions)
    app.add_middleware(Deadline)
    app.add_middleware(Exchange)
    app.add_middleware(Normalise, parts.prefix)  # The last is the outermost.
    problems.install(app)
    for routes in (separations, events, results, previews, example, session, status, viewer, page):
        app.include_router(routes.router)
    openapi.install(app, keys=bool(parts.keyring))
    return app


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    """Take the address, unless that would open a service without keys to anyone else."""
    if not Keyring.parse(settings.api_keys):
        _check_private(host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        detail = f"Can't listen: {error.strerror}. Choose another --port."
        raise UnmingleError("address_unavailable", detail) from error
    # Connections inherit this. asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_private(host: str) -> None:
    if not is_loopback(host):
        raise UnmingleError(
            "address_not_allowed",
            f"Without keys the service listens on loopback only, not on {host}. {HOW_TO_MAKE}",
        )
    if working_lookup() is None:
        raise UnmingleError(
            "keys_required",
            f"This system doesn't tell which user a connection comes from. {HOW_TO_MAKE}",
        )


class Server(uvicorn.Server):
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        settings = parts.backend.settings
        config = uvicorn.Config(
            create_app(parts),
            http=bounded_protocol(settings.max_idle_seconds, settings.keep_alive_seconds),
            timeout_keep_alive=math.ceil(settings.keep_alive_seconds),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._parts.waiting_room.close()
        await super().shutdown(sockets)


def serve_api(listener: socket.socket, backend: Backend, queue: Queue) -> None:
    """Answer requests until SIGINT or SIGTERM, which is raised again afterwards."""
    allow_open_files()
    Server(Parts(backend, queue)).run([listener])
