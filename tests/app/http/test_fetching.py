"""`audio_url`, against servers of the test's own on loopback."""

import base64
import itertools
import logging
import socket
import ssl
import threading
import time

import pytest
import trustme

from tests.app.http.clients import problem
from tests.audio.scenes import as_file, true_images
from tests.jobs.samples import settings_in, speech, stored, with_settings
from tests.web import in_turn, reply, web_server
from unmingle.jobs.backend import open_backend
from unmingle.jobs.tables import jobs
from unmingle_worker import fetching
from unmingle_worker.attempt import run_next

JOBS, TOKEN = "/v1/separations", "s3cr3t"
AUDIO = speech()


@pytest.fixture
def site():
    with web_server() as site:
        site.routes["/a.wav"] = reply(body=AUDIO)
        yield site


@pytest.fixture
def backend(tmp_path, site, monkeypatch):
    monkeypatch.setattr(fetching, "PAUSES", (0, 0))
    with open_backend(settings_in(tmp_path, outbound_allow=site.address)) as backend:
        yield backend


def ended(client, backend, url, **fields):
    posted = client.post(JOBS, json={"audio_url": url, "sources": 2, "method": "mask", **fields})
    assert (posted.status_code, posted.json()["input"]) == (202, None)
    run_next(backend, threading.Event())
    return client.get(posted.headers["location"]).json()


def test_fetched_audio_gives_what_an_upload_does_and_its_address_is_kept_nowhere(
    client, backend, site, caplog
):
    caplog.set_level(logging.INFO)
    site.routes[f"/{TOKEN}.wav"] = reply(302, Location=f"a.wav?key={TOKEN}")
    url = f"http://me:{TOKEN}@{site.address}/{TOKEN}.wav?key={TOKEN}"
    job = ended(client, backend, url, metadata={"é": [1, None]}, background_db=None)
    assert (job["status"], job["metadata"]) == ("succeeded", {"é": [1, None]})
    assert job["input"]["seconds"] == 1
    assert site.requests[0].headers["authorization"][6:] == base64.b64encode(b"me:s3cr3t").decode()

    form = {"files": {"audio": AUDIO}, "data": {"sources": 2, "method": "mask"}}
    uploaded = client.post(JOBS, **form).headers["location"]
    run_next(backend, threading.Event())
    assert (
        client.get(job["sources"][0]["url"]).content == client.get(f"{uploaded}/sources/1").content
    )

    with backend.engine.connect() as connection:
        rows = connection.execute(jobs.select()).all()
    assert rows[0].upload_bytes == len(AUDIO)
    paths = f"{JOBS}/{job['id']}/archive", "/metrics", JOBS
    everything = [rows, caplog.text, *(client.get(path).content for path in paths)]
    assert TOKEN not in repr(everything)


def test_several_addresses_are_one_recording_and_a_form_can_have_them(client, backend, site):
    for name, channel in zip("lr", true_images().sum(axis=0).T, strict=True):
        site.routes[f"/{name}"] = reply(body=as_file(channel).stream.getvalue())
    urls = [f"{site.url}/l", f"{site.url}/r"]
    assert ended(client, backend, urls)["input"]["channels"] == 2
    rttm = b"SPEAKER x 1 0 1 <NA> <NA> Ann <NA> <NA>"
    posted = client.post(JOBS, data={"audio_url": urls, "sources": 2}, files={"activity": rttm})
    run_next(backend, threading.Event())
    assert "Ann" in [
        each["name"] for each in client.get(posted.headers["location"]).json()["sources"]
    ]


def test_a_redirect_or_a_name_that_leads_elsewhere_fails_the_job_with_no_connection(
    client, backend, site, monkeypatch
):
    lookup = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *rest, **more: lookup("127.0.0.1", *rest, **more)
    )
    with web_server() as other:
        site.routes["/away"] = reply(307, Location=f"{other.url}/a.wav")
        site.routes["/named"] = reply(301, Location=f"http://files.example:{other.port}/a.wav")
        for url in (f"{site.url}/away", f"{site.url}/named", f"http://files.example:{other.port}/"):
            assert ended(client, backend, url)["error"]["code"] == "url_not_allowed"
        for field in ("audio_url", "webhook_url"):
            body = {"audio_url": site.url, field: other.url}
            assert problem(client.post(JOBS, json=body)) == (422, "url_not_allowed")
        assert other.requests == []
    assert ended(client, backend, f"http://files.example:{site.port}/a.wav")["error"] is None
    assert site.requests[-1].headers["host"] == f"files.example:{site.port}"


def test_a_certificate_must_be_trusted_and_be_for_the_hosts_name(tmp_path, serve, monkeypatch):
    monkeypatch.setattr(fetching, "PAUSES", ())
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with (
        web_server(tls) as site,
        open_backend(settings_in(tmp_path / "data", outbound_allow=site.address)) as backend,
    ):
        site.routes["/"], client = reply(body=AUDIO), serve(backend)
        assert ended(client, backend, f"https://localhost:{site.port}/")["status"] == "succeeded"
        assert "not trusted" in ended(client, backend, site.url)["error"]["detail"]


def trickle():
    while True:
        time.sleep(0.05)
        yield bytes(1000)


@pytest.mark.parametrize(
    ("route", "settings", "code"),
    [
        (reply(403), {}, "fetch_failed"),
        (reply(503), {}, "fetch_failed"),
        (reply(302, Location="/x"), {}, "fetch_failed"),
        (reply(302, Location="file:///etc/hosts"), {}, "fetch_failed"),
        (reply(body=[AUDIO[:9000]], Content_Length=len(AUDIO)), {}, "fetch_failed"),
        (reply(body=b"<html>Sign in</html>"), {}, "undecodable_audio"),
        (reply(body=AUDIO), {"max_seconds": 0.6}, "too_long"),
        (reply(body=AUDIO), {"max_stored_bytes": 200_000}, "too_much_stored"),
        (reply(body=[], Content_Length=2**40), {}, "request_too_large"),
        (reply(body=itertools.repeat(AUDIO)), {"max_request_bytes": 10**6}, "request_too_large"),
        (reply(pause=2), {"max_idle_seconds": 0.2}, "upload_too_slow"),
        (
            reply(body=trickle()),
            {"max_idle_seconds": 0.3, "min_upload_rate": 10**6},
            "upload_too_slow",
        ),
        (reply(body=trickle()), {"max_fetch_seconds": 0.3}, "fetch_timed_out"),
    ],
)
def test_what_cannot_be_fetched_fails_the_job_with_its_cause(
    client, backend, site, route, settings, code
):
    site.routes["/x"] = route
    error = ended(client, with_settings(backend, **settings), f"{site.url}/x?{TOKEN}")["error"]
    assert (error["code"], stored(backend)) == (code, set())
    assert TOKEN not in error["detail"]
    assert not list(backend.scratch_dir.iterdir())


def test_a_server_that_is_busy_or_breaks_off_is_asked_again(client, backend, site):
    cut = reply(body=[AUDIO[:9000]], Content_Length=len(AUDIO))
    site.routes["/x"] = in_turn(reply(503), cut, reply(body=AUDIO))
    assert ended(client, backend, f"{site.url}/x")["input"]["seconds"] == 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"[]", (400, "malformed_request")),
        (b'{"audio_url": "URL", "metadata": {"a": NaN}}', (400, "malformed_request")),
        (b" " * 2**19, (413, "request_too_large")),
        (b'{"audio_url": []}', (422, "missing_audio")),
        (b'{"audio": "URL"}', (422, "not_a_file")),
        (b'{"audio_url": [["URL"]]}', (422, "invalid_option")),
        (b'{"audio_url": "URL", "sources": true}', (422, "invalid_option")),
        (b'{"audio_url": "URL", "sweeps": 20}', (422, "invalid_option")),
        (b'{"audio_url": "URL", "other": null}', (422, "invalid_option")),
        (b'{"audio_url": "URL", "metadata": [1]}', (422, "invalid_option")),
        (b'{"audio_url": "URL", "metadata": {"a": 1e999}}', (422, "invalid_option")),
        (b'{"audio_url": "URL", "metadata": {"a": "%s"}}' % (b"a" * 4096), (422, "invalid_option")),
        (b'{"audio_url": "URL", "webhook_url": "URL"}', (422, "no_webhook_secret")),
    ],
    ids=lambda value: None if isinstance(value, tuple) else value[:60].decode(),
)
def test_a_bad_body_is_refused(client, site, body, expected):
    content, headers = body.replace(b"URL", site.url.encode()), {"Content-Type": "application/json"}
    assert problem(client.post(JOBS, content=content, headers=headers)) == expected


def test_a_slow_server_holds_up_no_other_job(client, backend, site):
    answering, seen = threading.Event(), []

    def slow(request):
        answering.wait(60)
        reply(body=AUDIO)(request)

    site.routes["/slow"], options = slow, {"sources": 2, "method": "mask"}
    fetched = client.post(JOBS, json={"audio_url": f"{site.url}/slow", **options})
    worker = threading.Thread(target=run_next, args=(backend, threading.Event()))
    worker.start()
    while not site.requests:
        time.sleep(0.01)
    uploaded = client.post(JOBS, files={"audio": AUDIO}, data=options)
    for posted in uploaded, fetched:
        seen.append(client.get(posted.headers["location"], headers={"Prefer": "wait=30"}).json())
        answering.set()
    worker.join()
    assert [each["status"] for each in seen] == ["succeeded", "succeeded"]


def test_a_list_of_addresses_has_no_gap(client, site):
    posted = client.post(JOBS, json={"audio_url": [site.url, None, site.url]})
    assert (posted.status_code, posted.json()["code"]) == (422, "invalid_option")


def test_an_idempotency_key_holds_for_one_address(client, site):
    first, again, other = (
        client.post(JOBS, json={"audio_url": site.url + path}, headers={"Idempotency-Key": "k"})
        for path in ("/a", "/a", "/b")
    )
    assert again.json()["id"] == first.json()["id"]
    assert problem(other) == (422, "idempotency_key_reused")
