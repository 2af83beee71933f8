import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.acceptance.processes import Installation
from tests.page.visitor import KEY, OTHER_KEY, Visitor

TIMEOUT_MS = 60_000

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright keeps an event loop running on this thread meanwhile."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory):
    """It has keys, so whatever plays or downloads here does so by the session's cookie."""
    keys = f"ann:{KEY},bo:{OTHER_KEY}"
    with Installation(tmp_path_factory.mktemp("page"), api_keys=keys) as installation:
        installation.start("embedded").client.headers["authorization"] = f"Bearer {KEY}"
        yield installation


@pytest.fixture
def stranger(browser, service):
    """A new browser profile. Whatever it does, the page must stay within its policy."""
    with browser.new_context(base_url=str(service.client.base_url), has_touch=True) as context:
        context.set_default_timeout(TIMEOUT_MS)
        visitor = Visitor(context.new_page())
        yield visitor
    assert visitor.faults == []
    origin = str(service.client.base_url).rstrip("/") + "/"
    assert all(url.startswith(origin) and KEY not in url for url in visitor.requests)


@pytest.fixture
def visitor(stranger):
    stranger.page.request.post("/v1/session", headers={"authorization": f"Bearer {KEY}"})
    return stranger
