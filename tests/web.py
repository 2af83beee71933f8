"""A web server on loopback that stands for a user's own: it has their audio, and gets webhooks."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.servers import HOST

SECRET = "whsec_" + "dGhpcyBpcyBvbmx5IGEgdGVzdCdzIHNlY3JldA=="


def reply(status=200, body=b"", pause=0, **headers):
    """A route. A body that is no bytes is an iterable of them, sent with no length."""

    def answer(handler):
        time.sleep(pause)
        handler.send_response(status)
        length = {"Content_Length": len(body)} if isinstance(body, bytes) else {}
        for name, value in (length | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            handler.wfile.write(chunk)

    return answer


def in_turn(*routes):
    """The last one answers from then on."""
    waiting = list(routes)
    return lambda handler: (waiting.pop(0) if waiting[1:] else waiting[0])(handler)


@contextmanager
def web_server(tls=None):
    """It has `routes` by path, and the `requests` that came."""
    site = SimpleNamespace(routes={}, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            length = int(self.headers.get("content-length", 0))
            if len(body := self.rfile.read(length)) < length:
                return
            request = {"path": self.path, "headers": self.headers, "body": body}
            self.seen = SimpleNamespace(**request)
            site.requests.append(self.seen)
            with suppress(OSError):
                site.routes.get(self.path.partition("?")[0], reply(404))(self)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        site.port = server.server_port
        site.address = f"{HOST}:{site.port}"
        site.url = f"{'https' if tls else 'http'}://{site.address}"
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield site
        finally:
            server.shutdown()
            thread.join()
