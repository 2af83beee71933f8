"""Putting the API together and serving it."""

import socket
import tempfile
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from app.http import problems, results, separations, status
from app.http.context import Parts
from app.http.guard import Guard, is_loopback
from app.http.waiting import WaitingRoom
from unmingle.errors import UnmingleError
from unmingle.jobs.backend import Backend
from unmingle.jobs.queue import Queue
from unmingle.jobs.settings import Settings

GRACE_SECONDS = 3
"""How long uploads and downloads may hold up a shutdown."""


def create_app(parts: Parts) -> FastAPI:
    app = FastAPI(
        title="unmingle",
        summary="Separates overlapping voices in recordings made with two or more microphones.",
        version=version("unmingle"),
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
        redoc_url=None,
        redirect_slashes=False,  # curl would follow no redirect, and print nothing.
    )
    app.state.parts = parts
    app.add_middleware(Guard)
    problems.install(app)
    for routes in (separations, results, status):
        app.include_router(routes.router)
    return app


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    """Take the address, unless that would open the service to a network."""
    if not (is_loopback(host) or settings.published_on_loopback):
        raise UnmingleError(
            "address_not_allowed",
            f"The service has no authentication, so it listens on loopback only, not on {host}. "
            "In a container whose port is published on loopback, set "
            "UNMINGLE_PUBLISHED_ON_LOOPBACK=true.",
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        detail = f"Can't listen: {error.strerror}. Choose another --port."
        raise UnmingleError("address_unavailable", detail) from error
    # Connections inherit this. asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_api(listener: socket.socket, backend: Backend, queue: Queue) -> None:
    """Answer requests until SIGINT or SIGTERM, which is raised again afterwards."""
    # Starlette spools uploads here. The system's temporary folder is often small, or memory.
    tempfile.tempdir = str(backend.scratch_dir)
    waiting_room = WaitingRoom(backend.store)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            waiting_room.close()
            await super().shutdown(sockets)

    app = create_app(Parts(backend, queue, waiting_room))
    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=GRACE_SECONDS)
    Server(config).run([listener])
