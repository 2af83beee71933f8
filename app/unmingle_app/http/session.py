"""Signing in: a key is exchanged for a cookie, so that audio elements and links need no key."""

from typing import Any

from fastapi import APIRouter, Request, Response

from unmingle.base.errors import UnmingleError
from unmingle_app.http.auth import COOKIE, SESSION, signed_tokens
from unmingle_app.http.dependencies import AppState, CurrentCaller, Service
from unmingle_app.http.keys import SESSION_SECONDS
from unmingle_app.http.schemas import Session

router = APIRouter(prefix=SESSION, tags=["Session"])


@router.get("", response_description="Who is asking")
async def get_session(service: Service, caller: CurrentCaller) -> Session:
    """Show whose jobs this client sees. A 401 means that it must sign in."""
    return Session(owner=caller.owner, keys=bool(service.keyring))


@router.post("", response_description="Who has signed in")
def sign_in(
    request: Request, response: Response, service: Service, caller: CurrentCaller
) -> Session:
    """Exchange the key in `Authorization` for a cookie. A service without keys sets none."""
    if caller.key is not None:
        _end_session(request, service)  # With its cookie replaced, nobody could sign out of it.
        token = caller.key.new_token()
        service.sessions.open(token, SESSION_SECONDS)
        response.set_cookie(COOKIE, token, SESSION_SECONDS, **_attributes(request, service))
    elif service.keyring:  # Or a cookie could renew itself for ever.
        raise UnmingleError("unauthorized", "Sign in with `Authorization: Bearer SECRET`.")
    return Session(owner=caller.owner, keys=bool(service.keyring))


@router.delete("", status_code=204, response_description="The session has ended")
def sign_out(request: Request, response: Response, service: Service) -> None:
    """End the cookie's session, for every copy of the cookie, and have the browser forget it."""
    _end_session(request, service)
    response.delete_cookie(COOKIE, **_attributes(request, service))


def _end_session(request: Request, service: AppState) -> None:
    for token in signed_tokens(request, service.keyring):
        service.sessions.end(token)


def _attributes(request: Request, service: AppState) -> dict[str, Any]:
    # Behind a proxy that ends TLS, the page's origin is what shows that the browser uses it.
    secure = request.scope["scheme"] == "https" or request.headers.get("origin", "")[:6] == "https:"
    return {"httponly": True, "samesite": "strict", "secure": secure, "path": service.prefix or "/"}
