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
    turns,
)
from unmingle_app.http.auth import AuthMiddleware, is_loopback
from unmingle_app.http.connections import allow_open_files, bounded_protocol
from unmingle_app.http.deadline import DeadlineMiddleware
from unmingle_app.http.dependencies import AppState
from unmingle_app.http.keys import HOW_TO_MAKE, Keyring
from unmingle_app.http.peers import working_lookup
from unmingle_app.http.proxies import ProxyMiddleware
from unmingle_app.http.reference import openapi, viewer
from unmingle_app.http.request_context import RequestContext

GRACE_SECONDS = 3
"""How long uploads and downloads may hold up a shutdown."""


def create_app(state: AppState) -> FastAPI:
    app = FastAPI(
        title="unmingle",
        summary="Separates overlapping voices in recordings made with two or more microphones.",
        description=openapi.DESCRIPTION,
        openapi_tags=openapi.TAGS,
        version=version("unmingle"),
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
        servers=[{"url": state.prefix}] if state.prefix else None,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # curl would follow no redirect, and print nothing.
    )
    app.state.service = state
    app.add_middleware(AuthMiddleware, state.keyring, state.sessions)
    app.add_middleware(DeadlineMiddleware)
    app.add_middleware(RequestContext)
    app.add_middleware(ProxyMiddleware, state.prefix)  # The last is the outermost.
    problems.install(app)
    of_jobs = separations, events, results, turns, previews
    for routes in (*of_jobs, example, session, status, viewer, page):
        app.include_router(routes.router)
    openapi.install(app, keys=bool(state.keyring))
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
    def __init__(self, state: AppState) -> None:
        self._state = state
        settings = state.backend.settings
        config = uvicorn.Config(
            create_app(state),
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
        self._state.long_poller.close()
        await super().shutdown(sockets)


def serve_api(listener: socket.socket, backend: Backend, queue: Queue) -> None:
    """Answer requests until SIGINT or SIGTERM, which is raised again afterwards."""
    allow_open_files()
    Server(AppState(backend, queue)).run([listener])
