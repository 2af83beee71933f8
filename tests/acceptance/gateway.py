"""A proxy on loopback that can be told to spoil the next replies of the service behind it."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace


class Handler(BaseHTTPRequestHandler):
    """A fault is "lost", "cut", or the (status, headers, body) to answer with."""

    def relay(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.seen.append(SimpleNamespace(headers=self.headers, time=time.monotonic()))
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, tuple):
            status, headers, content = fault
        else:
            reply = server.behind.request(
                self.command, self.path, content=body, headers=self.headers.items()
            )
            status, headers, content = reply.status_code, {}, reply.content
        if fault == "lost":
            return
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def gateway_to(client):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.behind, server.faults, server.seen = client, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
