"""Authentication, and the checks of host and origin. All come before the body is read."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Receive, Scope, Send

from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import LOCAL_OWNER
from unmingle.jobs.sessions import SessionStore
from unmingle_app.http import page
from unmingle_app.http.keys import HOW_TO_MAKE, Key, Keyring
from unmingle_app.http.peers import Peer
from unmingle_app.http.problems import answer
from unmingle_app.http.reference import viewer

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
"""What anyone may ask for. A new route is private until it is named here."""

_READS = {"GET", "HEAD", "OPTIONS"}
_MAX_COOKIES = 8


@dataclass(frozen=True)
class Caller:
    owner: str
    key: Key | None = None
    """The key, if the request itself carried it and not just a session's cookie."""
    token: str | None = field(default=None, repr=False)
    """The session's token, if that is what let the request in."""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class AuthMiddleware:
    """ASGI middleware that refuses a request before any of its body is read.

    It leaves the `Caller` of one that it lets in, or None, as `request.state.caller`.
    """

    app: ASGIApp
    keyring: Keyring
    sessions: SessionStore

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            request.state.caller = await self._authenticate(request)
        except (UnmingleError, SQLAlchemyError) as error:
            await (await answer(request, error))(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _authenticate(self, request: Request) -> Caller | None:
        # A page can point its own domain at 127.0.0.1, but the browser still sends that domain.
        if not self.keyring and not is_loopback(_without_port(request.headers.get("host", ""))):
            detail = "Address the service as localhost or 127.0.0.1."
            raise UnmingleError("host_not_allowed", detail)
        caller = self._bearer(request)
        if caller is None and (request.method, request.scope["path"]) not in PUBLIC:
            caller = await (self._signed_in(request) if self.keyring else _local_user(request))
        if caller and request.headers.get("unmingle-owner", caller.owner) != caller.owner:
            raise UnmingleError("wrong_owner", "The key or the cookie is another owner's.")
        # Any page can post a form here, with our cookie if it is on a sibling port or domain.
        # No page can add a key that it doesn't know.
        if request.method not in _READS and not (caller and caller.key) and _is_foreign(request):
            raise UnmingleError("cross_origin_write", "Pages from other sites may not change jobs.")
        return caller

    def _bearer(self, request: Request) -> Caller | None:
        key = self.keyring.by_secret(_bearer_secret(request) or "")
        return Caller(key.owner, key) if key else None

    async def _signed_in(self, request: Request) -> Caller:
        if _bearer_secret(request) is None:  # A cookie doesn't make up for a wrong key.
            for token, key in signed_tokens(request, self.keyring).items():
                if await run_in_threadpool(self.sessions.is_open, token):
                    return Caller(key.owner, token=token)
        raise UnmingleError("unauthorized", "Send a valid key as `Authorization: Bearer SECRET`.")


def signed_tokens(request: Request, keyring: Keyring) -> dict[str, Key]:
    """The request's session tokens that one of these keys has signed.

    A browser sends a cookie of our name for each matching path, so some may be another service's.
    """
    tokens = re.findall(rf"(?:^|;) ?{COOKIE}=([0-9a-f.]+)", request.headers.get("cookie", ""))
    return {token: key for token in tokens[:_MAX_COOKIES] if (key := keyring.by_token(token))}


def _bearer_secret(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


async def _local_user(request: Request) -> Caller:
    peer: Peer = request.state.peer
    if not await peer.is_same_user():
        detail = "Without keys, only the user who started the service may use it."
        raise UnmingleError("user_not_allowed", f"{detail} {HOW_TO_MAKE}")
    return Caller(LOCAL_OWNER)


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
