import threading
from contextlib import ExitStack

import httpx
import pytest

from tests.jobs.backends import backend, remote_urls, urls
from tests.jobs.samples import CountingQueue
from unmingle_app.http.dependencies import AppState
from unmingle_app.http.server import Server, listen

__all__ = ["backend", "remote_urls", "urls"]


@pytest.fixture
def serve():
    """Serves a backend on a thread, with no workers, and returns a client."""
    with ExitStack() as stack:

        def start(backend, host="127.0.0.1"):
            server = Server(AppState(backend, CountingQueue()))
            listener = stack.enter_context(listen(host, 0, backend.settings))
            url = httpx.URL(scheme="http", host=host, port=listener.getsockname()[1])
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=30))

        yield start


@pytest.fixture
def client(backend, serve):
    return serve(backend)
