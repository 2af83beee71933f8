"""Sending one request, to the very address that the policy has seen."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from importlib.metadata import version
from ipaddress import ip_address

import httpx

from unmingle.base.errors import UnmingleError
from unmingle.jobs.outbound.policy import Policy, host_of, not_allowed, port_of

_CONNECT_SECONDS = 5
"""For each of a host's addresses. The caller limits the whole."""
_HEADERS = {"User-Agent": f"unmingle/{version('unmingle')}", "Accept-Encoding": "identity"}


class NoAnswer(UnmingleError):
    """The server was not reached, or the exchange broke off. A later try may do better."""

    def __init__(self, cause: str) -> None:
        super().__init__("no_answer", cause)


class Sender:
    """It follows no redirect, keeps no connection, and uses no proxy of the environment's.

    It calls httpx's transport itself, since httpx's client logs each URL.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    @asynccontextmanager
    async def request(
        self, url: httpx.URL, what: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> AsyncIterator[httpx.Response]:
        """A POST of the body, or else a GET. Raises NoAnswer, or InputError of `what`."""
        method = "GET" if body is None else "POST"
        request = httpx.Request(method, url, headers={**_HEADERS, **headers}, content=body)
        if url.userinfo:
            request = next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
        request.extensions = {
            "sni_hostname": host_of(url).rstrip("."),
            "timeout": {"connect": _CONNECT_SECONDS},
        }
        try:
            async with httpx.AsyncHTTPTransport(verify=self._trust) as transport:
                reply = await _first_reply(transport, request, await self._addresses(url, what))
                try:
                    yield reply
                finally:
                    await reply.aclose()
        except (httpx.TransportError, ssl.SSLError) as error:
            raise NoAnswer(_cause(error)) from None

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        try:
            return httpx.create_ssl_context()
        except OSError:
            raise NoAnswer("the service can't read its trusted certificates") from None

    async def _addresses(self, url: httpx.URL, what: str) -> list[str]:
        lookup = asyncio.get_running_loop().getaddrinfo
        try:
            found = await lookup(url.raw_host, port_of(url), type=socket.SOCK_STREAM)
        except OSError:
            raise NoAnswer("its host's name was not found") from None
        addresses = dict.fromkeys(str(each[4][0]) for each in found)
        if permitted := [each for each in addresses if self.policy.permits(url, ip_address(each))]:
            return permitted
        raise not_allowed(what)


async def _first_reply(
    transport: httpx.AsyncHTTPTransport, request: httpx.Request, addresses: list[str]
) -> httpx.Response:
    """The `Host` header and the certificate's check keep the host's name."""
    request.url = request.url.copy_with(host=addresses[0])
    try:
        return await transport.handle_async_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        if len(addresses) == 1 or _distrusted(error):
            raise
    return await _first_reply(transport, request, addresses[1:])


def _cause(error: Exception) -> str:
    """In our words, since a library's may quote the address."""
    if _distrusted(error):
        return "its certificate is not trusted"
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return "no connection could be made"
    return "the connection broke off"


def _distrusted(error: BaseException | None) -> bool:
    if error is None:
        return False
    causes = error.__cause__ or error.__context__
    return isinstance(error, ssl.SSLCertVerificationError) or _distrusted(causes)
