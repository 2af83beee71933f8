"""Without keys, the service is for the user who started it."""

import asyncio
import json
import os
import socket
import struct
import subprocess
from http.client import HTTPConnection

import pytest

from tests.acceptance.processes import until
from tests.jobs.samples import post, speech
from unmingle.base.errors import UnmingleError
from unmingle_app.http import peers
from unmingle_app.http.server import listen


@pytest.fixture(params=[peers.ask_the_kernel, peers.search_the_processes])
def lookup(request, monkeypatch):
    if request.param is peers.ask_the_kernel and not hasattr(socket, "AF_NETLINK"):
        pytest.skip("needs Linux")
    monkeypatch.setattr(peers, "working_lookup", lambda: request.param)
    return request.param


def curl(*words, upload=None, as_nobody=False):
    """The status and the body."""
    command = ["curl", "-q", "-sS", "--noproxy", "*", "-w", "%{http_code}", *map(str, words)]
    user = {}
    if as_nobody and os.geteuid() == 0:
        user = {"user": "nobody"}
    elif as_nobody:
        command = ["sudo", "-n", "-u", "nobody", *command]
        if subprocess.run([*command[:4], "true"], capture_output=True).returncode:
            pytest.skip("needs root or sudo")
    output = subprocess.check_output(command, input=upload, cwd="/", **user)
    return int(output[-3:]), output[:-3]


@pytest.mark.parametrize(
    ("host", "address"),
    [("127.0.0.1", "127.0.0.1"), ("::1", "[::1]"), ("127.0.0.1", "[::ffff:127.0.0.1]")],
)
def test_another_user_is_refused(backend, serve, lookup, host, address):
    client = serve(backend, host)
    url, job = f"http://{address}:{client.base_url.port}", post(client).headers["location"]
    # The headers name a connection of the right user, which is open meanwhile.
    ours = client.get(job).extensions["network_stream"].get_extra_info("client_addr")
    headers = ["-H", "Host: localhost", "-H", f"X-Forwarded-For: {address}:{ours[1]}"]
    for request in [
        [f"{url}/v1/separations"],
        [f"{url}{job}/archive"],
        [f"{url}/metrics"],
        ["-X", "DELETE", url + job],
        ["-F", "audio=@-", "-F", "sources=2", f"{url}/v1/separations"],
    ]:
        status, body = curl(*headers, *request, upload=speech(0.5), as_nobody=True)
        assert (status, json.loads(body)["code"]) == (403, "user_not_allowed")
    assert curl(*headers, f"{url}/healthz", as_nobody=True)[0] == 200

    status, body = curl(*headers[:2], "-H", "X-Forwarded-For: 192.0.2.1", f"{url}/v1/separations")
    assert (status, len(json.loads(body)["items"])) == (200, 1)


@pytest.mark.parametrize("reset", [False, True], ids=["closed", "reset"])
def test_a_socket_that_is_gone_is_nobodys(lookup, reset):
    """Linux lists a closed one as root's, and in place of a missing one finds a listener."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        ends = client.getsockname(), client.getpeername()
        with client, listener.accept()[0] as accepted:
            assert asyncio.run(peers.Peer(accepted).is_same_user())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
            client.close()
            until(lambda: not lookup(*ends), 5)
            assert not asyncio.run(peers.Peer(accepted).is_same_user())
        assert not lookup(listener.getsockname(), ("127.0.0.1", 1))


def test_a_connection_is_looked_up_once(client, monkeypatch):
    asked = []
    monkeypatch.setattr(peers, "working_lookup", lambda: lambda *ends: not asked.append(ends))
    for _ in range(2):
        connection = HTTPConnection(client.base_url.host, client.base_url.port)
        for _ in range(3):
            connection.request("GET", "/v1/session")
            assert json.load(connection.getresponse())["owner"] == "local"
        connection.close()
    assert len(asked) == 2


def test_a_system_that_cannot_tell_needs_keys(backend, monkeypatch, request):
    request.addfinalizer(peers.working_lookup.cache_clear)
    monkeypatch.delattr(socket, "AF_NETLINK", raising=False)
    peers.working_lookup.cache_clear()
    assert peers.working_lookup() is peers.search_the_processes

    monkeypatch.setattr(peers.psutil, "pids", list)
    peers.working_lookup.cache_clear()
    with pytest.raises(UnmingleError, match=r"which user .* `unmingle key OWNER`"):
        listen("127.0.0.1", 0, backend.settings)
