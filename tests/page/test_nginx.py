"""The page, the reference and the API under a path prefix, behind the manual's nginx."""

import json
import re
import ssl
import threading
import zipfile
from http.client import HTTPSConnection

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

import unmingle
from tests.app.http.conftest import backend, serve, urls
from tests.conftest import running
from tests.jobs.samples import post, speech, with_settings
from tests.nginx import Nginx
from tests.page.visitor import KEY, Visitor
from unmingle.jobs.periodic import run_periodically
from unmingle_worker.attempt import run_next

__all__ = ["backend", "serve", "urls"]

PREFIX = "/unmingle"


@pytest.fixture
def nginx(backend, serve):
    api = serve(with_settings(backend, api_keys=SecretStr(f"ann:{KEY}"), path_prefix=PREFIX))
    yield from running(lambda: Nginx(api.base_url.port))


@pytest.fixture
def trust(nginx):
    return ssl.create_default_context(cafile=nginx.certificate)


@pytest.fixture
def client(nginx, trust):
    key = {"authorization": f"Bearer {KEY}"}
    url = nginx.origin + PREFIX
    with httpx.Client(base_url=url, headers=key, verify=trust, trust_env=False) as client:
        yield client


@pytest.fixture
def worker(backend):
    with run_periodically("run jobs", lambda: run_next(backend, threading.Event()), 0.05):
        yield


@pytest.fixture
def visitor(browser, nginx):
    with browser.new_context(base_url=nginx.origin, ignore_https_errors=True) as context:
        context.set_default_timeout(90_000)
        visitor, missing = Visitor(context.new_page()), []
        context.on("response", lambda reply: reply.status == 404 and missing.append(reply.url))
        yield visitor
    assert visitor.faults == missing == []
    fetched = [url for url in visitor.requests if url.startswith("http")]
    assert all(url.startswith(nginx.origin + PREFIX) for url in fetched)


@pytest.mark.usefixtures("worker")
def test_the_page_signs_in_separates_plays_downloads_and_signs_out(visitor):
    page = visitor.page
    page.goto(PREFIX)
    page.get_by_label("Key", exact=True).fill(KEY)
    page.keyboard.press("Enter")
    visitor.separate({"talk.wav": speech(3)}, 2)
    visitor.button("Play").click()
    visitor.hears("mixture")
    (cookie,) = page.context.cookies()
    assert (cookie["path"], cookie["secure"]) == (PREFIX, True)
    with page.expect_download() as download:
        page.locator("a[href$='/archive']").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "source_2.wav" in archive.namelist()

    visitor.button("Sign out ann").click()
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    assert page.context.cookies() == []


def test_the_reference_is_linked_and_its_requests_arrive(visitor, nginx):
    page = visitor.page
    page.goto(f"{PREFIX}/")
    page.get_by_role("link", name="API").click()
    page.get_by_text("/healthz").click()
    visitor.button("Try it out").click()
    with page.expect_response(re.compile("healthz")) as reply:
        visitor.button("Execute").click()
    assert (reply.value.url, reply.value.status) == (f"{nginx.origin}{PREFIX}/healthz", 200)


def test_events_arrive_as_they_happen(client, nginx):
    job = nginx.origin + post(client).headers["location"]
    with client.stream("GET", f"{job}/events") as reply:
        lines = (line for line in reply.iter_lines() if line.startswith("data: "))
        statuses = (json.loads(line.removeprefix("data: "))["status"] for line in lines)
        assert next(statuses) == "queued"
        client.post(f"{job}/cancel")
        assert list(statuses) == ["canceled"]


def test_a_large_upload_passes_and_is_not_held_back(client, nginx, trust):
    assert post(client, speech(240), method="mask").status_code == 202  # 30 MB
    stranger = HTTPSConnection("127.0.0.1", nginx.port, timeout=20, context=trust)
    stranger.request("POST", f"{PREFIX}/v1/separations", b"--b", {"Content-Length": 8 * 2**30})
    with stranger.getresponse() as reply:
        assert json.load(reply)["code"] == "unauthorized"
    stranger.close()


@pytest.mark.usefixtures("worker")
def test_the_python_client(nginx, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
    (recording := tmp_path / "talk.wav").write_bytes(speech())
    with unmingle.Client(nginx.origin + PREFIX, KEY) as client:
        job = client.wait(client.submit(recording, sources=2))
        assert len(client.download(job, tmp_path / "out").sources) == 2
        client.delete(job)
