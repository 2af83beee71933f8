"""Whether the other end of a loopback connection belongs to the user who runs this process.

The operating system is asked, and nothing that the client sends counts. Only an established socket
does: one that has been closed has no owner, and Linux reports it as root's.
"""

import os
import socket
import struct
from asyncio.trsock import TransportSocket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from typing import TypeAlias

import psutil
from fastapi.concurrency import run_in_threadpool

Address: TypeAlias = tuple[str, int]
Lookup: TypeAlias = Callable[[Address, Address], bool]
"""Whether this user has an established socket from the first address to the second."""


class Peer:
    """The client of one connection. It is looked up once, when that is first needed."""

    def __init__(self, connection: socket.socket | TransportSocket) -> None:
        self._connection = connection
        self._same_user: bool | None = None

    async def is_same_user(self) -> bool:
        if self._same_user is None:
            self._same_user = await run_in_threadpool(self._look_up)
        return self._same_user

    def _look_up(self) -> bool:
        if (lookup := working_lookup()) is None or (ends := self._ends()) is None:
            return False
        # Had the connection been reset meanwhile, another might have taken its port.
        return lookup(*ends) and self._ends() == ends

    def _ends(self) -> tuple[Address, Address] | None:
        try:
            return self._connection.getpeername()[:2], self._connection.getsockname()[:2]
        except OSError:
            return None


@cache
def working_lookup() -> Lookup | None:
    """The quickest lookup that recognises a connection which this process makes to itself."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as client,
    ):
        for lookup in (ask_the_kernel, search_the_processes):
            with suppress(OSError, AttributeError):  # Only Linux has socket.AF_NETLINK.
                if lookup(client.getsockname(), client.getpeername()):
                    return lookup
    return None


# From linux/netlink.h, linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_TCP_ESTABLISHED, _LOOPBACK_INTERFACE, _NO_COOKIE = 1, 1, 2**64 - 1
_HEADER = struct.Struct("=IHH8x")
"""nlmsghdr: length, type and flags."""
_REQUEST = struct.Struct("=BB2xI36sIQ")
"""inet_diag_req_v2: family, protocol, states, both ends, interface and cookie."""
_REPLY = struct.Struct("=xB62xI4x")
"""inet_diag_msg: state and uid."""


def ask_the_kernel(source: Address, target: Address) -> bool:
    """Linux's sock_diag(7). It finds one socket by its hash, where /proc/net/tcp lists them all."""
    hosts = ip_address(source[0]).packed, ip_address(target[0]).packed
    family = socket.AF_INET if len(hosts[0]) == 4 else socket.AF_INET6
    ends = struct.pack("!HH16s16s", source[1], target[1], *hosts)
    request = _REQUEST.pack(
        family, socket.IPPROTO_TCP, 1 << _TCP_ESTABLISHED, ends, _LOOPBACK_INTERFACE, _NO_COOKIE
    )
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.connect((0, 0))
        kernel.send(header + request)
        reply = kernel.recv(8192)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:  # There is no such socket.
        return False
    return _REPLY.unpack_from(reply, _HEADER.size) == (_TCP_ESTABLISHED, os.geteuid())


def search_the_processes(source: Address, target: Address) -> bool:
    """For other systems: go through the sockets of this user's processes, newest first."""
    wanted = _unmapped(source), _unmapped(target)
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.uids().real == process.uids().effective == os.geteuid() and any(
                (_unmapped(each.laddr), _unmapped(each.raddr)) == wanted
                for each in process.net_connections("tcp")
                if each.status == psutil.CONN_ESTABLISHED and each.laddr and each.raddr
            ):
                return True
    return False


def _unmapped(address: Address) -> tuple[bytes, int]:
    """The same for an IPv4 address and for the forms in which an IPv6 socket shows it."""
    host, port = address
    return ip_address(host).packed.lstrip(b"\0").removeprefix(b"\xff\xff"), port
