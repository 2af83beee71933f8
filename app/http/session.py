"""Signing in: a key is exchanged for a cookie, so that audio elements and links need no key."""

import time
from typing import Any

from fastapi import APIRouter, Request, Response

from app.http.context import Asking, Service
from app.http.guard import COOKIE, SESSION
from app.http.keys import SESSION_SECONDS
from app.http.schemas import Session
from unmingle.errors import UnmingleError

router = APIRouter(prefix=SESSION, tags=["Session"])


@router.get("", response_description="Who is asking")
async def get_session(service: Service, caller: Asking) -> Session:
    """Show whose jobs this client sees. A 401 means that it must sign in."""
    return Session(owner=caller.owner, keys=bool(service.keyring))


@router.post("", response_description="Who has signed in")
async def sign_in(
    request: Request, response: Response, service: Service, caller: Asking
) -> Session:
    """Exchange the key in `Authorization` for a cookie. A service without keys sets none."""
    if caller.key is not None:
        token = caller.key.session(int(time.time()) + SESSION_SECONDS)
        response.set_cookie(COOKIE, token, SESSION_SECONDS, **_attributes(request))
    elif service.keyring:  # Or a cookie could renew itself for ever.
        raise UnmingleError("unauthorized", "Sign in with `Authorization: Bearer SECRET`.")
    return await get_session(service, caller)


@router.delete("", status_code=204, response_description="The cookie is gone")
async def sign_out(request: Request, response: Response) -> None:
    """Have the browser forget its cookie."""
    response.delete_cookie(COOKIE, **_attributes(request))


def _attributes(request: Request) -> dict[str, Any]:
    # Behind a proxy that ends TLS, the page's origin is what shows that the browser uses it.
    secure = request.scope["scheme"] == "https" or request.headers.get("origin", "")[:6] == "https:"
    return {"httponly": True, "samesite": "strict", "secure": secure}
