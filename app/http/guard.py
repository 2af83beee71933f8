"""Keeping other machines, and web pages open on this one, away from a service without keys."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.problems import Problem

_READS = {"GET", "HEAD", "OPTIONS"}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class Guard:
    """ASGI middleware that refuses a request by its headers, before any of its body is read."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = scope["type"] == "http" and _objection(scope["method"], Headers(scope=scope))
        await (problem.response() if problem else self.app)(scope, receive, send)


def _objection(method: str, headers: Headers) -> Problem | None:
    host = headers.get("host", "")
    # A page can point its own domain at 127.0.0.1, but the browser still sends that domain.
    if not is_loopback(_without_port(host)):
        return Problem.of("host_not_allowed", "Address the service as localhost or 127.0.0.1.")
    # Any page can post a form here, but the browser says where the page came from.
    origin = headers.get("origin")
    if method not in _READS and origin is not None and origin.partition("://")[2] != host:
        return Problem.of("cross_origin_write", "Pages from other sites may not change jobs.")
    return None


def _without_port(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
