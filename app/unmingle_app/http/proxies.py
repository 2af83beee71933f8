"""Undoing what a proxy may do to a request: a prefix before its path, and lists split in lines."""

import re
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

_LIST_SEPARATORS = {"prefer": ", ", "if-none-match": ", ", "cookie": "; "}
"""The headers that are read here and may come as several lines (RFC 9110, 5.3; RFC 9113, 8.2.3)."""


@dataclass
class ProxyMiddleware:
    """ASGI middleware. It takes a path with or without the prefix, so a proxy may strip that."""

    app: ASGIApp
    prefix: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if f"{scope['path']}/".startswith(f"{self.prefix}/"):
            scope["path"] = scope["path"].removeprefix(self.prefix) or "/"
        headers = MutableHeaders(scope=scope)
        for name, separator in _LIST_SEPARATORS.items():
            if lines := headers.getlist(name):
                headers[name] = separator.join(lines)
        await self.app(scope, receive, send)


def with_prefix(html: bytes, prefix: str) -> bytes:
    """One of our own documents, with the prefix before each path that it links to."""
    return re.sub(rb'\b(href|src)="/', rb'\1="%s/' % prefix.encode(), html)
