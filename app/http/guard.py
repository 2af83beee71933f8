"""Deciding from its headers alone who sent a request, and whether it may come in."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http import page
from app.http.keys import Key, Keyring
from app.http.problems import Problem
from app.http.reference import viewer
from unmingle.jobs.record import LOCAL_OWNER

SESSION = "/v1/session"
COOKIE = "unmingle_session"

PUBLIC = {
    ("GET", "/healthz"),
    ("GET", "/readyz"),
    ("GET", "/openapi.json"),
    *(("GET", path) for path in viewer.FILES),
    ("DELETE", SESSION),
    *(("GET", address) for address in page.FILES),
}
"""What needs no key. Everything else does, so a new route is private until it is named here."""

_READS = {"GET", "HEAD", "OPTIONS"}


@dataclass(frozen=True)
class Caller:
    owner: str
    key: Key | None = None
    """The key, if the request itself carried it and not just a session's cookie."""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class Guard:
    """ASGI middleware that refuses a request before any of its body is read.

    It leaves the `Caller` of one that it lets in, or None, as `request.state.caller`.
    """

    app: ASGIApp
    keyring: Keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        request.state.caller = caller = self._identify(request)
        problem = self._objection(request, caller)
        await (problem.response() if problem else self.app)(scope, receive, send)

    def _identify(self, request: Request) -> Caller | None:
        if not self.keyring:
            return Caller(LOCAL_OWNER)
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            key = self.keyring.by_secret(secret.strip())
            return Caller(key.owner, key) if key else None
        key = self.keyring.by_session(request.cookies.get(COOKIE, ""))
        return Caller(key.owner) if key else None

    def _objection(self, request: Request, caller: Caller | None) -> Problem | None:
        # A page can point its own domain at 127.0.0.1, but the browser still sends that domain.
        if not self.keyring and not is_loopback(_without_port(request.headers.get("host", ""))):
            return Problem.of("host_not_allowed", "Address the service as localhost or 127.0.0.1.")
        if caller is None and (request.method, request.scope["path"]) not in PUBLIC:
            return Problem.of("unauthorized", "Send a valid key as `Authorization: Bearer SECRET`.")
        # Any page can post a form here, with our cookie if it is on a sibling port or domain.
        # No page can add a key that it doesn't know.
        if request.method not in _READS and not (caller and caller.key) and _is_foreign(request):
            return Problem.of("cross_origin_write", "Pages from other sites may not change jobs.")
        return None


def _is_foreign(request: Request) -> bool:
    """Whether a browser says that a page of another origin made the request."""
    headers = request.headers
    # Browsers send this to HTTPS and loopback only. It holds even if a proxy rewrites Host.
    if (site := headers.get("sec-fetch-site")) is not None:
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _without_port(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
