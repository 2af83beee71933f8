"""Which addresses the service may connect to. Nothing here touches the network."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Self

import httpx

from unmingle.base.errors import InputError, UnmingleError

Ip = IPv4Address | IPv6Address

MAX_URL_LENGTH = 4096
_PORTS = {"http": 80, "https": 443}
_NAT64 = IPv6Network("64:ff9b::/96")
_UNICAST = IPv6Network("2000::/3")
_LOOPBACK = ip_address("127.0.0.1"), ip_address("::1")


@dataclass(frozen=True)
class Policy:
    allowed: frozenset[tuple[str, int]] = frozenset()
    """The hosts and ports that may be reached though they aren't public."""

    @classmethod
    def parse(cls, setting: str) -> Self:
        allowed = set()
        for entry in setting.replace(",", " ").split():
            if not (match := re.fullmatch(r"(?:\[([\w:.]+)\]|([\w.-]+)):([0-9]{1,5})", entry)):
                detail = f"UNMINGLE_OUTBOUND_ALLOW takes host:port entries, and {entry} is none."
                raise UnmingleError("invalid_setting", detail)
            allowed.add((_canonical(match[1] or match[2]), int(match[3])))
        return cls(frozenset(allowed))

    def permits(self, url: httpx.URL, ip: Ip) -> bool:
        """Whether the URL may be reached at this address of its host."""
        names = _canonical(host_of(url)), str(ip)
        return is_public(ip) or any((name, port_of(url)) in self.allowed for name in names)

    def checked(self, text: str, field: str) -> httpx.URL:
        """The URL, unless its text shows that it can't be reached. Raises InputError."""
        try:
            url = httpx.URL(text)
            usable = url.scheme in _PORTS and url.host and 0 < port_of(url) < 2**16
        except (httpx.InvalidURL, UnicodeError):
            usable = False
        if not usable or len(text) > MAX_URL_LENGTH:
            detail = (
                f"{field}: Give an http or https address of at most {MAX_URL_LENGTH} characters"
            )
            raise InputError("invalid_option", detail)
        known = _known_addresses(host_of(url))
        if known and not any(self.permits(url, ip) for ip in known):
            raise not_allowed(field)
        return url


def not_allowed(what: str) -> InputError:
    detail = (
        f"{what} leads to an address that is not public. Give a public one, or ask the operator "
        "to list it in UNMINGLE_OUTBOUND_ALLOW."
    )
    return InputError("url_not_allowed", detail)


def host_of(url: httpx.URL) -> str:
    return url.raw_host.decode("ascii")


def port_of(url: httpx.URL) -> int:
    return _PORTS[url.scheme] if url.port is None else url.port


def is_public(ip: Ip) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(ip, IPv6Address):
        translated = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(inner)
        return ip in _UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast


def _known_addresses(host: str) -> tuple[Ip, ...]:
    """Those of a host that needs no DNS. Resolvers take 2130706433 and 0x7f.1 for 127.0.0.1."""
    host = host.lower().rstrip(".")
    if host == "localhost" or host.endswith(".localhost"):
        return _LOOPBACK
    with suppress(ValueError):
        return (ip_address(host),)
    with suppress(OSError):
        return (IPv4Address(socket.inet_aton(host)),)
    return ()


def _canonical(host: str) -> str:
    with suppress(ValueError):
        return str(ip_address(host))
    return host.lower().rstrip(".")
