"""The policy as a pure function. No test here opens a connection."""

from ipaddress import ip_address

import httpx
import pytest

from unmingle.base.errors import InputError, UnmingleError
from unmingle.jobs.outbound.policy import Policy

NOT_PUBLIC = [
    *("127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
    *("100.64.0.1", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1"),
    *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001::1"),
]
PUBLIC = ["93.184.215.14", "2606:2800:21f::1", "::ffff:93.184.215.14", "64:ff9b::93.184.215.14"]


def code_for(url, allow=""):
    try:
        Policy.parse(allow).checked(url, "audio_url")
    except InputError as error:
        return error.code
    return None


@pytest.mark.parametrize("address", [*NOT_PUBLIC, *PUBLIC])
def test_only_public_addresses_pass_whether_named_or_looked_up(address):
    host = f"[{address}]" if ":" in address else address
    assert code_for(f"http://{host}/a") == (None if address in PUBLIC else "url_not_allowed")
    url = httpx.URL("https://files.example/a")
    assert Policy().permits(url, ip_address(address)) == (address in PUBLIC)


@pytest.mark.parametrize(
    "host",
    ["localhost", "LOCALHOST.", "a.localhost", "2130706433", "0x7f.1", "127.1", "a.example@[::1]"],
)
def test_other_spellings_of_loopback_are_refused(host):
    assert code_for(f"http://{host}:8000/") == "url_not_allowed"


@pytest.mark.parametrize(
    "url",
    [
        *("file:///etc/hosts", "ftp://a.example/", "a.example/b", "http://", "http://a:0/"),
        *("http://a:70000", "http://a/\n", "http://xn--/", "http://a.example/" + "a" * 4096),
    ],
)
def test_what_is_no_web_address_is_refused(url):
    assert code_for(url) == "invalid_option"


def test_an_entry_allows_its_host_and_port_alone():
    allow = "127.0.0.1:9000, Files.Internal:443,[0::1]:80"
    for url in ("http://127.0.0.1:9000/", "http://localhost:9000/", "http://[::1]/"):
        assert code_for(url, allow) is None
    for url in ("http://127.0.0.1:9001/", "http://127.0.0.2:9000/", "https://[::1]/"):
        assert code_for(url, allow) == "url_not_allowed"
    policy, private = Policy.parse(allow), ip_address("10.0.0.1")
    assert policy.permits(httpx.URL("https://files.internal/"), private)
    assert not policy.permits(httpx.URL("http://files.internal/"), private)
    assert not policy.permits(httpx.URL("https://other.files.internal/"), private)


@pytest.mark.parametrize("setting", ["files.internal", "http://a:80", "*:80", "::1:80"])
def test_a_malformed_entry_is_refused(setting):
    with pytest.raises(UnmingleError, match="host:port"):
        Policy.parse(setting)
